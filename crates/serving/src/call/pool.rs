//! Workspaces that are kept between requests, so that a small request allocates nothing.

use std::ops::{Deref, DerefMut};
use std::sync::Mutex;

use super::pipeline::Pipeline;
use super::workspace::Workspace;
use crate::lock::lock;

const MOST_IDLE: usize = 256;

#[derive(Default)]
#[expect(clippy::vec_box, reason = "a workspace is large, and moves in and out with each request")]
pub(crate) struct Pool(Mutex<Vec<Box<Workspace>>>);

/// A workspace that goes back to its pool when it is dropped.
pub(super) struct Lease<'p> {
    pool: &'p Pool,
    workspace: Option<Box<Workspace>>,
}

impl Pool {
    /// The workspace has no rows.
    pub(super) fn lease(&self, pipeline: &Pipeline) -> Lease<'_> {
        let idle = lock(&self.0).pop();
        let workspace = idle.unwrap_or_else(|| Box::new(Workspace::new(pipeline)));
        Lease { pool: self, workspace: Some(workspace) }
    }
}

impl Deref for Lease<'_> {
    type Target = Workspace;

    fn deref(&self) -> &Workspace {
        self.workspace.as_ref().expect("only `drop` takes the workspace")
    }
}

impl DerefMut for Lease<'_> {
    fn deref_mut(&mut self) -> &mut Workspace {
        self.workspace.as_mut().expect("only `drop` takes the workspace")
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        let reusable =
            self.workspace.take().filter(|it| !it.is_oversized && !std::thread::panicking());
        if let Some(mut workspace) = reusable {
            workspace.given.clear();
            let mut idle = lock(&self.pool.0);
            if idle.len() < MOST_IDLE {
                idle.push(workspace);
            }
        }
    }
}
