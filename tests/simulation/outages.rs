//! Processes that are killed or restarted, and a Redis that comes back with less than it had.

use super::Clocks;
use super::reference::Arrival;
use super::world::World;
use crate::support::{Server, eventually};

impl World<'_> {
    pub fn restart_server(&mut self) {
        self.server = None;
        let (line, offset) = ("serve --listen 127.0.0.1:0", self.rng.choice(["+0", "+3s", "-3s"]));
        self.server = Some(Server::start(match self.clocks {
            Clocks::True => self.sandbox.command(line),
            Clocks::Skewed => self.sandbox.command_at(offset.unwrap(), line),
        }));
        self.witness.follow(&self.server().url);
    }

    pub fn kill_publish(&mut self) {
        let either = [self.online(), self.history.clone()];
        let is_done = self.interrupt("publish");
        self.ask(&either[usize::from(is_done)..]).unwrap();
        self.publish();
    }

    /// Redis comes back with its data, or with none.
    pub fn restart_redis(&mut self) {
        let loses_all = self.rng.bool();
        let Some(redis) = self.redis.take() else { return };
        redis.stop();
        self.ask(&[]).unwrap_err();
        redis.restart();
        self.is_dump_mendable = true;
        if loses_all {
            redis.flush();
            self.ask(&[]).unwrap_err();
            self.publish();
        }
        self.redis = Some(redis);
        self.wait_for_answers();
    }

    pub fn save_redis(&mut self) {
        self.redis.iter().for_each(|redis| redis.call(&["SAVE"]));
        self.is_dump_mendable = true;
    }

    /// Redis goes back to its dump, which may be recent or many steps old.
    pub fn crash_redis(&mut self) {
        if self.rng.bool() {
            self.save_redis();
        }
        (0..self.rng.usize(1..=2)).for_each(|_| self.push(Arrival::Live));
        let Some(redis) = &mut self.redis else { return };
        redis.crash();
        if !self.is_dump_mendable {
            self.ask(&[self.online()]).ok();
            self.publish();
        }
        self.wait_for_answers();
    }

    fn wait_for_answers(&mut self) {
        eventually("the server answers again", || self.ask(&[self.online()]).is_ok());
    }
}
