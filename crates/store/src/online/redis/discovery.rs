//! Finds the primaries: a cluster's from its nodes, and a single one from its URL or its sentinels.

use std::io;

use futures_util::future::select_ok;
use redis::Value;
use tokio::time::Instant;

use super::links::{Failure, Links, accept, pipeline};
use super::topology::{Endpoint, Topology};

impl Links {
    /// Asks several nodes at once, since any of them may be down or hung.
    pub async fn discover(&self, known: &Topology, deadline: Instant) -> Result<Topology, Failure> {
        let mut nodes = fastrand::choose_multiple(known.members.iter().cloned(), 3);
        nodes.extend_from_slice(&self.settings.seeds);
        let ask = async |node| match &self.settings.sentinel {
            Some(sentinel) => self.ask_sentinel(node, &sentinel.service, deadline).await,
            None => self.ask_slots(node, deadline).await,
        };
        Ok(select_ok(nodes.iter().map(|node| Box::pin(ask(node)))).await?.0)
    }

    async fn ask_slots(&self, node: &Endpoint, deadline: Instant) -> Result<Topology, Failure> {
        match self.ask(node, &["CLUSTER", "SLOTS"], deadline).await {
            Ok(reply) => Topology::parse(&reply, node)
                .ok_or_else(|| refusal(node, "its cluster serves no slots")),
            // Clustering is off or hidden, or this user has no need of the command.
            Err(failure) if failure.is_refused_command() => self.single(node, deadline).await,
            Err(failure) => Err(failure),
        }
    }

    async fn ask_sentinel(
        &self,
        node: &Endpoint,
        service: &str,
        deadline: Instant,
    ) -> Result<Topology, Failure> {
        let reply =
            self.ask(node, &["SENTINEL", "GET-MASTER-ADDR-BY-NAME", service], deadline).await?;
        let (host, port): (String, u16) = redis::from_redis_value(reply).map_err(|_| {
            refusal(node, "this sentinel watches no primary of the name in the URL")
        })?;
        self.single(&node.peer(&host, port), deadline).await
    }

    /// Refuses a replica, which may lag by any amount. HELLO needs no permission.
    pub async fn single(&self, node: &Endpoint, deadline: Instant) -> Result<Topology, Failure> {
        let about = match self.ask(node, &["HELLO"], deadline).await {
            Err(failure) if failure.is_refused_command() => Value::Nil,
            about => about?,
        };
        let mut pairs = about.as_map_iter().into_iter().flatten();
        let is = |value: &Value, text: &str| matches!(value, Value::BulkString(bytes) if bytes == text.as_bytes());
        if pairs.any(|(name, value)| is(name, "role") && is(value, "replica")) {
            // Its name may lead to the new primary by now.
            self.close(node);
            let why = "it is a replica, so it may be out of date: the URL must name the primary, or its sentinels";
            return Err(refusal(node, why));
        }
        Ok(Topology::single(node.clone()))
    }

    async fn ask(
        &self,
        node: &Endpoint,
        words: &[&str],
        deadline: Instant,
    ) -> Result<Value, Failure> {
        let mut question = pipeline();
        question.cmd(words[0]).arg(&words[1..]);
        accept(node, self.exchange(node, &question, deadline).await?.pop().unwrap_or(Value::Nil))
    }
}

fn refusal(node: &Endpoint, why: &str) -> Failure {
    Failure { node: node.clone(), error: io::Error::other(why).into() }
}
