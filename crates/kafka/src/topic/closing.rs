//! A limit on how long closing a client may take.

use std::ops::Deref;
use std::sync::mpsc;
use std::time::Duration;

const LONGEST_CLOSE: Duration = Duration::from_secs(10);

/// Drops its client on another thread, and waits only so long. If the brokers go down with a commit
/// under way, librdkafka would hold up a stop for minutes.
pub(crate) struct Closing<T: Send + 'static>(Option<T>);

impl<T: Send> Closing<T> {
    pub fn new(client: T) -> Closing<T> {
        Closing(Some(client))
    }
}

impl<T: Send> Deref for Closing<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0.as_ref().expect("it is taken only when dropped")
    }
}

impl<T: Send> Drop for Closing<T> {
    fn drop(&mut self) {
        let (client, (open, closed)) = (self.0.take(), mpsc::channel::<()>());
        std::thread::spawn(move || drop((client, open)));
        closed.recv_timeout(LONGEST_CLOSE).ok();
    }
}
