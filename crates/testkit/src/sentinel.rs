//! A primary and its replica, with a sentinel that watches them.

use crate::server::{Role, free_port};
use crate::{Options, Redis, wait_until};

pub struct Watched {
    /// The first is the primary at the start.
    pub servers: [Redis; 2],
    pub sentinel: Redis,
}

impl Watched {
    pub fn start() -> Watched {
        let servers = [(); 2].map(|()| Redis::with_password("hunter2"));
        servers[1].follow(&servers[0]);
        let options = Options { password: Some("lookout"), ..Options::default() };
        let sentinel = Redis::create(options, Role::Sentinel { of: servers[0].port });
        Watched { servers, sentinel }
    }

    /// It names first a sentinel that is down.
    pub fn url(&self) -> String {
        let (down, up) = (free_port(), self.sentinel.address());
        format!("redis+sentinel://:hunter2@127.0.0.1:{down},{up}/main/2?sentinel_password=lookout")
    }

    /// Returns once the sentinel names the second server. The first takes writes for a while yet.
    pub fn fail_over(&self) {
        let offset = |server: &Redis| {
            let about = server.call::<String>(&["INFO", "replication"]);
            let offset = about.lines().find_map(|line| line.strip_prefix("master_repl_offset:"));
            offset.unwrap().parse::<u64>().unwrap()
        };
        let written = offset(&self.servers[0]);
        wait_until("the replica has every write", || offset(&self.servers[1]) >= written);
        let ask = |words: &[&str]| self.sentinel.try_call::<()>(words).is_ok();
        wait_until("the sentinel knows the replica", || ask(&["SENTINEL", "FAILOVER", "main"]));
        wait_until("the replica has taken over", || {
            let (_, port): (String, u16) =
                self.sentinel.call(&["SENTINEL", "GET-MASTER-ADDR-BY-NAME", "main"]);
            port == self.servers[1].port
        });
    }
}
