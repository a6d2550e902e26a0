//! The second phase: works out which code each function needs, and rewrites its body into a faster form.
//!
//! Each function is analysed with only the items that it can reach. So nothing that comes of it, its device code
//! included, depends on any other item, and an edit rebuilds only the functions that it affects.

mod harmless;
pub mod lower;
pub mod names;
pub mod reach;

use std::collections::HashSet;

use syn::Item;

use self::lower::Lowered;
use self::names::Survey;
use self::reach::{Crate, Neighbours, Reached};
use crate::parse::{Function, Unit, with_listed_types};

/// All that is known of one function.
pub struct Analysed {
    /// With its local variables renamed, where only `macro_rules!` could tell them apart.
    pub function: Function,
    /// The marked item, without the parts that this function cannot reach.
    pub item: Item,
    /// What it reaches outside that item.
    pub reached: Reached,
    pub lowered: Lowered,
}

/// `missed` is as for [`Crate::reached_from`].
pub fn analyse(unit: &Unit, krate: &Crate, missed: &HashSet<String>, checks_overflow: bool) -> Vec<Analysed> {
    let unit = unit.with_separate_locals();
    let neighbours = Neighbours::of(&unit.item);
    let analyse_one = |function: Function| {
        let reach = |item: &Item| {
            krate.reached_from(&with_listed_types(item, std::slice::from_ref(&function)), unit.site, missed)
        };
        let mut item = neighbours.needed_by(&function);
        let mut reached = reach(&item);
        if reached.leads_back {
            item = neighbours.all();
            reached = reach(&item);
        }
        let helpers = reached.items();
        let survey = Survey::of(&item).with_helpers(&helpers, reached.has_unseen_code);
        let surroundings = harmless::Surroundings {
            neighbours: crate::parse::contents(&item),
            helpers: reached.has_unique_names().then_some((&helpers, &reached.names)),
            survey: &survey,
            checks_overflow,
            checks_names: !krate.is_cpu_only,
        };
        let lowered = lower::lower(&function, surroundings);
        Analysed { function, item, reached, lowered }
    };
    unit.functions.into_iter().map(analyse_one).collect()
}
