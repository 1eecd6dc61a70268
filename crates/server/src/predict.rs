//! Predictions and features.

use std::sync::Arc;
use std::time::Instant;

use axum::extract::rejection::PathRejection;
use axum::extract::{Path, State};
use axum::http::{HeaderName, HeaderValue};
use axum::response::{IntoResponse, Response};
use skewless::{Batch, Bounds, Call, Endpoint, Error, Kind, Result, Wants, written_bytes};

use crate::access::Caller;
use crate::body::{Body, Format};
use crate::lanes::{Lane, QUICK};
use crate::{App, Failure, reply};

/// One row in a body up to this size is quick, without any need to estimate it.
const TINY_BODY: usize = 2 << 10;

const BUNDLE: HeaderName = HeaderName::from_static("skewless-bundle");
const DEPRECATED: HeaderName = HeaderName::from_static("skewless-deprecated");

type Name = Result<Path<String>, PathRejection>;

pub(crate) async fn only_model(
    State(app): State<Arc<App>>,
    body: Body,
) -> Result<Response, Failure> {
    respond(&app, app.service().only_model()?, body, Wants::PREDICTIONS).await
}

pub(crate) async fn named_model(
    State(app): State<Arc<App>>,
    name: Name,
    body: Body,
) -> Result<Response, Failure> {
    let service = app.service();
    let endpoint = service.endpoint(&name?.0)?;
    endpoint.bundle()?;
    respond(&app, endpoint, body, Wants::PREDICTIONS).await
}

pub(crate) async fn features(
    State(app): State<Arc<App>>,
    name: Name,
    body: Body,
) -> Result<Response, Failure> {
    respond(&app, app.service().endpoint(&name?.0)?, body, Wants::FEATURES).await
}

pub(crate) async fn trace(
    State(app): State<Arc<App>>,
    name: Name,
    body: Body,
) -> Result<Response, Failure> {
    let endpoint = app.service().endpoint(&name?.0)?.clone();
    if body.format != Format::Json {
        return Err(Error::new(Kind::Unsupported, "a trace takes a JSON body").into());
    }
    let trace = app.lanes.run(Lane::Bulky, move || endpoint.trace(&body.bytes)).await?;
    Ok(reply::json(trace.to_string()))
}

/// Counts the request, and names on its reply the bundle that answered it.
async fn respond(
    app: &App,
    endpoint: &Arc<Endpoint>,
    body: Body,
    wants: Wants,
) -> Result<Response, Failure> {
    let (started, caller) = (Instant::now(), body.caller.clone());
    let answered = compute(app, endpoint, body, wants).await;
    if let Some(counters) = endpoint.counters() {
        counters.count(Caller::name(&caller), started.elapsed(), answered.is_ok());
    }
    let mut response = answered.into_response();
    let deprecated = endpoint.deprecated().iter().map(|name| (DEPRECATED, name.as_str()));
    for (header, text) in endpoint.hash().map(|hash| (BUNDLE, hash)).into_iter().chain(deprecated) {
        if let Ok(value) = HeaderValue::from_str(text) {
            response.headers_mut().append(header, value);
        }
    }
    Ok(response)
}

/// Answers on the I/O thread if that is quick. Otherwise it starts again in a lane, which is safe
/// because transforms are pure.
async fn compute(
    app: &App,
    endpoint: &Arc<Endpoint>,
    body: Body,
    wants: Wants,
) -> Result<Response, Failure> {
    let bounds = app.limits.bounds();
    let lane = 'here: {
        if body.is_bulky() {
            break 'here Lane::Bulky;
        }
        let mut call = endpoint.call();
        let wants = read(&mut call, endpoint, &body, bounds, wants)?;
        if call.rows() > 1 || body.bytes.len() > TINY_BODY || wants.explain {
            match call.effort(wants) {
                effort if effort.bytes > bounds.bytes / 64 => break 'here Lane::Bulky,
                effort if effort.time > QUICK => break 'here Lane::Slow,
                _ => {}
            }
        }
        // A model's first explanation also builds its explainer.
        if wants.explain {
            break 'here Lane::Doubtful;
        }
        call.time_limit = QUICK;
        match answer(&mut call, endpoint, wants).await {
            Err(error) if error.kind() == Kind::Timeout => Lane::Slow,
            answered => return Ok(reply::json(answered?)),
        }
    };
    let (endpoint, runtime) = (endpoint.clone(), tokio::runtime::Handle::current());
    // This future is dropped if the client hangs up, and ends if its time runs out.
    let waiting = Arc::new(());
    let client = Arc::downgrade(&waiting);
    let work = move || {
        let may_go_on = |features: &Batch| {
            client.upgrade().ok_or_else(|| Error::input("the client has hung up"))?;
            bounds.check_bytes(written_bytes(features)).map_err(|error| error.within("reply"))
        };
        let mut call = endpoint.call();
        call.may_go_on = Some(&may_go_on);
        let wants = read(&mut call, &endpoint, &body, bounds, wants)?;
        bounds.check_bytes(call.effort(wants).bytes).map_err(|error| error.within("request"))?;
        runtime.block_on(answer(&mut call, &endpoint, wants))
    };
    let answered = tokio::time::timeout(app.limits.time, app.lanes.run(lane, work)).await;
    answered.map_err(|_| Failure::overdue(app.limits.time))?.map(reply::json)
}

/// Returns what the route wants, with what the body's `params` add.
fn read<'a>(
    call: &mut Call<'a>,
    endpoint: &Endpoint,
    body: &'a Body,
    bounds: Bounds,
    wants: Wants,
) -> Result<Wants> {
    call.caller = Caller::name(&body.caller);
    if body.format != Format::Json {
        call.set_rows(body.rows(endpoint.fields(), bounds)?);
        return Ok(wants);
    }
    let params = call.read_json(&body.bytes, bounds.rows)?;
    Ok(Wants { features: wants.features || params.features, explain: params.explain, ..wants })
}

async fn answer(call: &mut Call<'_>, endpoint: &Endpoint, wants: Wants) -> Result<Vec<u8>> {
    Ok(reply::answer(endpoint, call.answer(wants).await?, wants))
}
