//! An empty axum handler: the most that an HTTP server of this kind can do.

use axum::body::Bytes;
use axum::serve::ListenerExt;

use crate::Result;

/// Reads the body and replies, on the runtime and allocator that Skewless uses on one core.
pub fn run(port: u16) -> Result {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let listener = tokio::net::TcpListener::bind(("127.0.0.1", port)).await?;
        let routes =
            axum::Router::new().route("/invocations", axum::routing::post(async |_: Bytes| "{}"));
        Ok(axum::serve(listener.tap_io(|stream| drop(stream.set_nodelay(true))), routes).await?)
    })
}
