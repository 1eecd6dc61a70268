//! Admission control: whether a request runs at once, waits in a queue, or is refused.
//!
//! A small request is parsed and answered on the I/O thread. If it looks costly, or runs out of its
//! budget there, its rows move to a queue and it starts again. That is safe because transforms are
//! pure, and nothing is counted or logged until an attempt succeeds.
//!
//! | it runs | with the budget | and past that, goes to |
//! | --- | --- | --- |
//! | on the I/O thread | `Quick` | the slow queue |
//! | in the short or the slow queue | `Light` | the large queue |
//! | in the large queue | `Full` | its client, as an error |

mod queues;
mod refusal;
mod request;

use std::sync::Arc;
use std::time::{Duration, Instant};

use skewless_core::{Batch, Error, Field, Kind, Result};
use skewless_io::{Bounds, written_bytes};
use skewless_tables::{PushOptions, Pushed, Pusher, with_lock_timeout};
use tokio::sync::Semaphore;

use crate::call::{Budget, LIGHT_BYTES, QUICK_TIME, Suspended, held_bytes};
use crate::{Answer, Call, Endpoint, Service, Wants};
pub use queues::Queue;
use queues::{PushQueues, Queues};
pub use refusal::Refusal;
use request::SMALL_BYTES;
pub use request::{Caller, Format, Request, Reservation};

/// One row in a body up to this size is quick, without any need to estimate its cost.
const TINY_BYTES: usize = 2 << 10;
/// The longest that a push waits for a table that another writer has locked.
const LOCK_TIMEOUT: Duration = Duration::from_secs(10);

pub struct Admission {
    queues: Queues,
    push_queues: PushQueues,
    /// What a body may decode to.
    bounds: Bounds,
    /// For computing one request, with its wait in a queue.
    time_limit: Duration,
    /// The bytes that all the large bodies in progress may hold.
    body_memory: Arc<Semaphore>,
}

/// Writes an answer in the transport's own form, on the thread that computed it.
type Encode<T> = fn(&Endpoint, Answer<'_>, Wants) -> T;

/// A request on its way to a queue.
struct QueuedRequest {
    request: Request,
    wants: Wants,
    parsed: Option<Suspended>,
}

impl QueuedRequest {
    /// A short body can stand for many values. Too many such rows could wait at once, so they are
    /// dropped, and the body is parsed again in its turn.
    fn parsed(request: Request, call: Call<'_>, wants: Wants, queue: Queue) -> QueuedRequest {
        // Nothing limits how many wait in the short queue.
        let most = if queue == Queue::Short { SMALL_BYTES } else { LIGHT_BYTES };
        QueuedRequest {
            request,
            wants,
            parsed: Some(call.suspend()).filter(|it| held_bytes(&it.rows) <= most),
        }
    }
}

enum Attempted<T> {
    Answered(T),
    OverBudget(Box<QueuedRequest>),
}

impl Admission {
    /// For bodies of up to so many bytes and rows.
    pub fn new(body_bytes: usize, rows: usize, time_limit: Duration) -> Admission {
        const EXPANSION: usize = 4;
        let body_memory = body_bytes.saturating_mul(16).clamp(256 << 20, Semaphore::MAX_PERMITS);
        Admission {
            queues: Queues::new(),
            push_queues: PushQueues::new(),
            bounds: Bounds { rows, bytes: body_bytes.saturating_mul(EXPANSION).max(16 << 20) },
            time_limit,
            body_memory: Arc::new(Semaphore::new(body_memory)),
        }
    }

    /// Reserves memory for `more` bytes of a body, of which some have been `received` already.
    #[inline]
    pub fn reserve(
        &self,
        reservation: &mut Reservation,
        received: usize,
        more: usize,
    ) -> Result<(), Refusal> {
        if received + more > SMALL_BYTES {
            let permit = self.body_memory.clone().try_acquire_many_owned(more as u32);
            let permit = permit.map_err(|_| Refusal::Overloaded)?;
            match &mut reservation.0 {
                Some(held) => held.merge(permit),
                none => *none = Some(permit),
            }
        }
        Ok(())
    }

    /// Runs any work that blocks, in its turn.
    pub async fn run<T: Send + 'static>(
        &self,
        queue: Queue,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T, Refusal> {
        self.queues.run(queue, work).await
    }

    /// Pushes a request's rows to one of the service's tables, and counts them.
    pub async fn push(
        &self,
        service: &Service,
        pusher: &Arc<Pusher>,
        request: Request,
        options: PushOptions,
    ) -> Result<Pushed, Refusal> {
        let queue = if request.is_large() { Queue::Large } else { Queue::Slow };
        let (bounds, caller, to) = (self.bounds, request.caller.clone(), pusher.clone());
        let deadline = Instant::now() + self.time_limit.min(LOCK_TIMEOUT);
        let push = move || {
            let read = |fields: &[Field]| {
                let rows = request.rows(fields, bounds)?;
                bounds
                    .check_bytes(written_bytes(&rows))
                    .map_err(|error| error.within("request"))?;
                Ok(rows)
            };
            with_lock_timeout(deadline.saturating_duration_since(Instant::now()), || {
                to.push(read, &options)
            })
        };
        let pushed = self.push_queues.run(pusher.table(), queue, push).await;
        if let Some(counters) = service.shared.pushed.get(pusher.table()) {
            let rows = pushed.as_ref().map(|pushed| pushed.rows);
            counters.count(caller.name(), rows.map_err(Refusal::cause));
        }
        pushed
    }

    /// Answers a request, and counts it. Dropping the future gives up the work.
    pub async fn answer<T: Send + 'static>(
        &self,
        endpoint: &Arc<Endpoint>,
        request: Request,
        wants: Wants,
        encode: Encode<T>,
    ) -> Result<T, Refusal> {
        let (started, caller) = (Instant::now(), request.caller.clone());
        let answered = self.schedule(endpoint, request, wants, encode).await;
        if let Some(counters) = endpoint.counters() {
            counters.count(
                caller.name(),
                started.elapsed(),
                answered.as_ref().err().map(Refusal::cause),
            );
        }
        answered
    }

    async fn schedule<T: Send + 'static>(
        &self,
        endpoint: &Arc<Endpoint>,
        request: Request,
        wants: Wants,
        encode: Encode<T>,
    ) -> Result<T, Refusal> {
        let (queue, queued) = if request.is_large() {
            (Queue::Large, QueuedRequest { request, wants, parsed: None })
        } else {
            let (mut call, wants) = request.parse(endpoint, self.bounds, wants)?;
            let queue = match self.queue_for(&mut call, &request, wants) {
                Some(queue) => queue,
                None => match call.attempt(wants, Budget::Quick, request.caller.name(), None).await
                {
                    Err(error) if error.kind() == Kind::OverBudget => Queue::Slow,
                    answered => return Ok(encode(endpoint, answered?, wants)),
                },
            };
            (queue, QueuedRequest::parsed(request, call, wants, queue))
        };
        // Boxed, so that the future of a quick request stays small.
        Box::pin(self.enqueue(queue, endpoint, queued, encode)).await
    }

    /// `None` if the request looks quick.
    #[inline]
    fn queue_for(&self, call: &mut Call<'_>, request: &Request, wants: Wants) -> Option<Queue> {
        if call.rows() <= 1 && request.body.len() <= TINY_BYTES && !wants.explain {
            return None;
        }
        match call.cost(wants) {
            cost if cost.bytes > self.bounds.bytes / 64 => Some(Queue::Large),
            cost if cost.time > QUICK_TIME => Some(Queue::Slow),
            // A model's first explanation also builds its explainer.
            _ => wants.explain.then_some(Queue::Short),
        }
    }

    async fn enqueue<T: Send + 'static>(
        &self,
        mut queue: Queue,
        endpoint: &Arc<Endpoint>,
        mut queued: QueuedRequest,
        encode: Encode<T>,
    ) -> Result<T, Refusal> {
        let attempts = async move {
            loop {
                match self.attempt_in(queue, endpoint.clone(), queued, encode).await? {
                    Attempted::Answered(answer) => return Ok(answer),
                    Attempted::OverBudget(again) => (queue, queued) = (Queue::Large, *again),
                }
            }
        };
        let answered = tokio::time::timeout(self.time_limit, attempts).await;
        answered.map_err(|_| Refusal::Overdue(self.time_limit))?
    }

    async fn attempt_in<T: Send + 'static>(
        &self,
        queue: Queue,
        endpoint: Arc<Endpoint>,
        queued: QueuedRequest,
        encode: Encode<T>,
    ) -> Result<Attempted<T>, Refusal> {
        let bounds = self.bounds;
        let budget = if queue == Queue::Large { Budget::Full(bounds.bytes) } else { Budget::Light };
        // This future is dropped if the client hangs up, or its time runs out.
        let waiting = Arc::new(());
        let (client, runtime) = (Arc::downgrade(&waiting), tokio::runtime::Handle::current());
        let work = move || {
            let QueuedRequest { request, wants, parsed } = queued;
            let (mut call, wants) = match parsed {
                Some(suspended) => (endpoint.resume(suspended), wants),
                None => request.parse(&endpoint, bounds, wants)?,
            };
            bounds.check_bytes(call.cost(wants).bytes).map_err(|error| error.within("request"))?;
            let checkpoint = |features: &Batch| {
                client.upgrade().ok_or_else(|| Error::input("the client has hung up"))?;
                let reply = Bounds { bytes: budget.bytes(), ..bounds };
                reply.check_bytes(written_bytes(features)).map_err(|error| error.within("reply"))
            };
            let attempt = call.attempt(wants, budget, request.caller.name(), Some(&checkpoint));
            match runtime.block_on(attempt) {
                Err(error) if error.kind() == Kind::OverBudget && queue != Queue::Large => {
                    Ok(Attempted::OverBudget(Box::new(QueuedRequest::parsed(
                        request,
                        call,
                        wants,
                        Queue::Large,
                    ))))
                }
                answered => Ok(Attempted::Answered(encode(&endpoint, answered?, wants))),
            }
        };
        self.queues.run(queue, work).await
    }
}
