//! A cluster of three primaries.

use crate::server::Role;
use crate::{Options, Redis, wait_until};

const SLOTS: usize = 16_384;
const PRIMARIES: usize = 3;

pub struct Cluster {
    options: Options,
    /// The URL names the first.
    pub nodes: Vec<Redis>,
}

impl Cluster {
    pub fn start() -> Cluster {
        Cluster::with(Options::default())
    }

    pub fn with(options: Options) -> Cluster {
        assert!(!options.tls, "the nodes of a test cluster share no CA");
        let mut cluster = Cluster { options, nodes: Vec::new() };
        for index in 0..PRIMARIES {
            let node = Redis::create(options, Role::Node);
            let [first, last] = [index * SLOTS / PRIMARIES, (index + 1) * SLOTS / PRIMARIES - 1];
            node.call::<()>(&["CLUSTER", "SET-CONFIG-EPOCH", &(index + 1).to_string()]);
            node.call::<()>(&["CLUSTER", "ADDSLOTSRANGE", &first.to_string(), &last.to_string()]);
            cluster.join(node);
        }
        cluster.wait_until_ready();
        cluster
    }

    pub fn url(&self) -> String {
        self.nodes[0].url()
    }

    pub fn stop(&mut self) {
        self.nodes.iter_mut().for_each(Redis::stop);
    }

    pub fn restart(&mut self) {
        self.nodes.iter_mut().for_each(Redis::restart);
        self.wait_until_ready();
    }

    /// Kills a node, and starts it again with the data of its last `SAVE`.
    pub fn crash(&mut self, node: usize) {
        self.nodes[node].crash();
        self.wait_until_ready();
    }

    pub fn flush(&self) {
        let is_primary =
            |node: &&Redis| node.call::<String>(&["INFO", "replication"]).contains("role:master");
        self.nodes.iter().filter(is_primary).for_each(Redis::flush);
    }

    /// The name that the cluster knows a node by.
    pub fn id(&self, node: usize) -> String {
        self.nodes[node].call(&["CLUSTER", "MYID"])
    }

    /// Adds a replica of a node, and returns its index once it has that node's data.
    pub fn add_replica(&mut self, of: usize) -> usize {
        self.join(Redis::create(self.options, Role::Node));
        self.wait_until_ready();
        let replica = &self.nodes[self.nodes.len() - 1];
        replica.call::<()>(&["CLUSTER", "REPLICATE", &self.id(of)]);
        replica.wait_until_in_step();
        self.nodes.len() - 1
    }

    fn join(&mut self, node: Redis) {
        let [port, bus_port] = [node.port, node.bus_port].map(|port| port.to_string());
        for member in &self.nodes {
            member.call::<()>(&["CLUSTER", "MEET", "127.0.0.1", &port, &bus_port]);
        }
        self.nodes.push(node);
    }

    fn wait_until_ready(&self) {
        let is_ready =
            |node: &Redis| node.call::<String>(&["CLUSTER", "INFO"]).contains("cluster_state:ok");
        wait_until("the cluster is ready", || self.nodes.iter().all(is_ready));
    }
}
