//! Which node serves each slot.

use std::fmt;
use std::sync::Arc;

use foldhash::HashSet;
use redis::Value;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Endpoint {
    pub host: Arc<str>,
    pub port: u16,
}

impl Endpoint {
    /// Another node, as this one names it. An empty host stands for its own.
    pub fn peer(&self, host: &str, port: u16) -> Endpoint {
        Endpoint { host: if host.is_empty() { self.host.clone() } else { host.into() }, port }
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

/// Empty until a server has been reached.
#[derive(Default)]
pub(super) struct Topology {
    /// The last slot of each range, sorted, and the range's primary.
    ranges: Vec<(u16, Endpoint)>,
    /// A cluster's nodes, replicas too: any of them can say who has taken over.
    pub members: Vec<Endpoint>,
}

impl Topology {
    pub fn single(primary: Endpoint) -> Topology {
        Topology { ranges: vec![(u16::MAX, primary)], members: Vec::new() }
    }

    pub fn primaries(&self) -> HashSet<&Endpoint> {
        self.ranges.iter().map(|(_, primary)| primary).collect()
    }

    /// Reads the reply of `asked` to CLUSTER SLOTS, unless it serves none.
    pub fn parse(reply: &Value, asked: &Endpoint) -> Option<Topology> {
        let mut topology = Topology::default();
        for range in reply.as_sequence()? {
            let [_, Value::Int(last), nodes @ ..] = range.as_sequence()? else { return None };
            for (rank, node) in nodes.iter().enumerate() {
                let [host, Value::Int(port), ..] = node.as_sequence()? else { return None };
                let host: Option<String> = redis::from_redis_value_ref(host).ok()?;
                let node = asked.peer(&host.unwrap_or_default(), (*port).try_into().ok()?);
                if rank == 0 {
                    topology.ranges.push(((*last).try_into().ok()?, node.clone()));
                }
                if !topology.members.contains(&node) {
                    topology.members.push(node);
                }
            }
        }
        topology.ranges.sort_by_key(|(last, _)| *last);
        topology.is_cluster().then_some(topology)
    }

    pub fn is_cluster(&self) -> bool {
        !self.members.is_empty()
    }

    /// A slot that no node serves goes to a neighbour, whose refusal says so.
    pub fn primary(&self, slot: u16) -> &Endpoint {
        let range = self.ranges.partition_point(|(last, _)| *last < slot);
        &self.ranges[range.min(self.ranges.len() - 1)].1
    }
}
