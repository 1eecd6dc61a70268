//! Writes how a value is computed as a [recipe](crate::plan::recipe).

use crate::format;
use crate::plan::{Exports, Op, Plan, Slot};

/// Spells out how a slot is computed, a numbered step at a time, down to the fields.
///
/// Stored tables hold this spelling, so it must not change.
pub(super) fn recipe(plan: &Plan, slot: Slot, exports: &[Exports]) -> String {
    fn spell(
        plan: &Plan,
        slot: Slot,
        exports: &[Exports],
        steps: &mut Vec<(Slot, String)>,
    ) -> String {
        if let Some(field) = plan.fields.get(slot) {
            return format!("{}:{}", field.name, field.ty);
        }
        if let Some((_, literal)) = plan.literals.iter().find(|(at, _)| *at == slot) {
            return format!(
                "'{}':{}",
                format::text(literal.get(0)).replace('\'', "''"),
                literal.ty()
            );
        }
        let number = steps.iter().position(|(at, _)| *at == slot).unwrap_or_else(|| {
            let step = plan
                .steps()
                .find(|step| step.out == slot)
                .expect("a table's slot is a field, a literal or a step");
            let args: Vec<_> =
                step.args.iter().map(|&arg| spell(plan, arg, exports, steps)).collect();
            let hash = match step.op {
                Op::Call { module, .. } => exports[module].hash.as_ref(),
                _ => None,
            };
            let version = hash.map(|hash| format!("@{hash:.16}")).unwrap_or_default();
            steps.push((slot, format!("{}{version}({})", step.label, args.join(", "))));
            steps.len() - 1
        });
        format!("#{}", number + 1)
    }
    let mut steps = Vec::new();
    let result = spell(plan, slot, exports, &mut steps);
    if steps.is_empty() {
        result
    } else {
        steps.into_iter().map(|(_, step)| step).collect::<Vec<_>>().join("; ")
    }
}
