//! What all of a server's connections share.

use std::time::Duration;

use skewless_serving::{Admission, LiveService};

use crate::access::Access;
use crate::limits::Limits;
use crate::traffic::Traffic;

pub(crate) struct App {
    pub service: LiveService,
    pub admission: Admission,
    pub access: Access,
    pub traffic: Traffic,
    pub limits: Limits,
    pub idle_timeout: Duration,
}
