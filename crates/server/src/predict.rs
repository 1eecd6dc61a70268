//! Predictions and features.

use std::sync::Arc;
use std::time::Instant;

use axum::extract::rejection::PathRejection;
use axum::extract::{Path, State};
use axum::http::{HeaderName, HeaderValue};
use axum::response::{IntoResponse, Response};
use skewless_core::{Batch, Error, Kind, Result};
use skewless_io::{Bounds, written_bytes};
use skewless_serving::{Call, Endpoint, Wants};

use crate::access::Caller;
use crate::body::{Body, Format};
use crate::lanes::{Lane, QUICK};
use crate::{App, Failure, reply};

/// One row in a body up to this size is quick, without any need to estimate it.
const TINY_BODY: usize = 2 << 10;

/// Outside the bulky lane, which few share, one row and a reply's features may each take this much.
const LIGHT_BYTES: usize = 4 << 20;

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
        (call.time_limit, call.row_bytes) = (QUICK, LIGHT_BYTES);
        match answer(&mut call, endpoint, wants).await {
            Err(error) if matches!(error.kind(), Kind::Timeout | Kind::TooLarge) => Lane::Slow,
            answered => return Ok(reply::json(answered?)),
        }
    };
    let body = Arc::new(body);
    let in_turn = async {
        match in_lane(app, lane, endpoint, &body, wants).await? {
            Err(error) if error.kind() == Kind::TooLarge && lane != Lane::Bulky => {
                Ok(in_lane(app, Lane::Bulky, endpoint, &body, wants).await??)
            }
            answered => Ok(answered?),
        }
    };
    let answered = tokio::time::timeout(app.limits.time, Box::pin(in_turn)).await;
    answered.map_err(|_| Failure::overdue(app.limits.time))?.map(reply::json)
}

/// The outer failure is the lane's, and the inner one the request's.
async fn in_lane(
    app: &App,
    lane: Lane,
    endpoint: &Arc<Endpoint>,
    body: &Arc<Body>,
    wants: Wants,
) -> Result<Result<Vec<u8>>, Failure> {
    let (endpoint, body, bounds) = (endpoint.clone(), body.clone(), app.limits.bounds());
    let room = if lane == Lane::Bulky { bounds } else { Bounds { bytes: LIGHT_BYTES, ..bounds } };
    // This future is dropped if the client hangs up, and ends if its time runs out.
    let waiting = Arc::new(());
    let (client, runtime) = (Arc::downgrade(&waiting), tokio::runtime::Handle::current());
    let work = move || {
        let may_go_on = |features: &Batch| {
            client.upgrade().ok_or_else(|| Error::input("the client has hung up"))?;
            room.check_bytes(written_bytes(features)).map_err(|error| error.within("reply"))
        };
        let mut call = endpoint.call();
        call.may_go_on = Some(&may_go_on);
        call.row_bytes = room.bytes;
        let wants = read(&mut call, &endpoint, &body, bounds, wants)?;
        bounds.check_bytes(call.effort(wants).bytes).map_err(|error| error.within("request"))?;
        runtime.block_on(answer(&mut call, &endpoint, wants))
    };
    app.lanes.run(lane, move || Ok(work())).await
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
