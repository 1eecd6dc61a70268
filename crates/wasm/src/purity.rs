//! Finds transforms whose result depends on more than their arguments.

use skewless_core::{Column, Error, Kind, Result};

use crate::{Compiled, Instance, TIME_LIMIT};

const SEED: u64 = 0x5ce3_1e55;

impl Compiled {
    /// Runs each row of a sample alone in a fresh sandbox, then all of them twice over, shuffled,
    /// in one, and refuses the function if a row's outcomes differ. A row may fail, if it does so
    /// both ways. The arguments are as for [`Instance::call`].
    pub fn check_pure(&self, function: usize, args: &[&Column], rows: usize) -> Result<()> {
        let signature = &self.module().functions()[function];
        // `None` is a failure of the function's own making.
        let run = |instance: &mut Instance, rows: &[u32]| {
            let pick = |&arg: &&Column| if arg.len() == 1 { arg.clone() } else { arg.take(rows) };
            let args: Vec<Column> = args.iter().map(pick).collect();
            let mut out = Column::new(signature.returns);
            match instance.call(function, args.iter(), rows.len(), &mut out, TIME_LIMIT) {
                Ok(()) => Ok(Some(out)),
                Err(error) if error.kind() == Kind::Transform => Ok(None),
                Err(error) => Err(error.map_row(|row| rows[row] as usize)),
            }
        };
        let impure = |evidence: &str| {
            let name = &signature.name;
            Err(Error::definition(format!("transform `{name}` is not pure: {evidence}"))
                .hint("a result must depend on the arguments alone, not on earlier calls"))
        };

        let (mut computed, mut failed) = (Vec::new(), Vec::new());
        for row in 0..rows as u32 {
            match run(&mut Instance::new(self), &[row])? {
                Some(alone) => computed.push((row, alone)),
                None => failed.push(row),
            }
        }

        if let Some(reference) = &self.module().1 {
            for (row, result) in &computed {
                let args = Vec::from_iter(args.iter().map(|arg| arg.at(*row as usize)));
                reference(signature, &args, result.get(0))
                    .map_err(|error| error.in_row(*row as usize))?;
            }
        }

        // Twice over, so that even a sample of one row has a neighbour.
        computed.extend_from_within(..);
        fastrand::Rng::with_seed(SEED).shuffle(&mut computed);
        let order: Vec<u32> = computed.iter().map(|(row, _)| *row).collect();
        let mut shared = Instance::new(self);
        let Some(together) = run(&mut shared, &order)? else {
            return impure("a row that succeeds alone fails after other rows");
        };
        if !computed.iter().map(|(_, alone)| alone.get(0)).eq(together.iter()) {
            return impure("a row gives one result alone and another after other rows");
        }
        for row in failed {
            if run(&mut shared, &[row])?.is_some() {
                return impure("a row that fails alone succeeds after other rows");
            }
        }
        Ok(())
    }
}
