//! Windows of every kind at random, and a brute-force model of which rows they hold.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use rand::Rng;
use rolling::prelude::*;

#[derive(Clone, Copy, Debug)]
pub enum Kind {
    Rows { size: usize, center: bool, closed: Closed },
    Forward(usize),
    Expanding,
    RowsBetween(Option<i64>, Option<i64>),
    Time { span: i64, center: bool, closed: Closed },
    Range(Option<i64>, Option<i64>),
    Custom { longest: usize },
}

#[derive(Clone, Copy, Debug)]
pub enum Grouping {
    None,
    Runs { longest: usize },
    Interleaved { count: usize },
}

#[derive(Clone, Copy, Debug)]
pub struct Scenario {
    pub seed: u64,
    pub rows: usize,
    pub kind: Kind,
    pub grouping: Grouping,
    pub descending: bool,
    pub step: usize,
    pub min_periods: usize,
    pub null_share: f64,
}

/// Runs `test` on the same `cases` scenarios every time.
pub fn for_scenarios(cases: u32, most_rows: usize, test: impl Fn(&Model)) {
    let size = prop_oneof![4 => 0..12usize, 4 => 12..200usize, 1 => 200..2 * most_rows];
    let closed = prop::sample::select(vec![Closed::Right, Closed::Left, Closed::Both, Closed::Neither]);
    let offset = || prop::option::weighted(0.9, prop_oneof![-8..30i64, -300..900i64]);
    let kind = prop_oneof![
        3 => (size.clone(), any::<bool>(), closed.clone()).prop_map(|(size, center, closed)| Kind::Rows { size, center, closed }),
        1 => size.clone().prop_map(Kind::Forward),
        1 => Just(Kind::Expanding),
        2 => (offset(), offset()).prop_map(|(preceding, following)| Kind::RowsBetween(preceding, following)),
        3 => (size.clone(), any::<bool>(), closed).prop_map(|(span, center, closed)| Kind::Time { span: span as i64, center, closed }),
        2 => (offset(), offset()).prop_map(|(preceding, following)| Kind::Range(preceding, following)),
        1 => size.prop_map(|longest| Kind::Custom { longest }),
    ];
    let grouping = prop_oneof![
        Just(Grouping::None),
        prop_oneof![1..6usize, 6..most_rows].prop_map(|longest| Grouping::Runs { longest }),
        (1..40usize).prop_map(|count| Grouping::Interleaved { count }),
    ];
    let (step, null_share) =
        (prop_oneof![5 => Just(1usize), 1 => 2..24usize], prop::sample::select(vec![0.0, 0.0, 0.03, 0.6]));
    let scenario = (any::<u64>(), 0..most_rows, kind, grouping, any::<bool>(), step, 0..4usize, null_share).prop_map(
        |(seed, rows, kind, grouping, descending, step, least, null_share)| {
            let min_periods = if let Kind::Rows { size, .. } = kind { least.min(size) } else { least };
            Scenario { seed, rows, kind, grouping, descending, step, min_periods, null_share }
        },
    );
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(2),
        failure_persistence: None,
        max_shrink_iters: 200,
        ..Config::default()
    };
    let outcome = TestRunner::new(config).run(&scenario, |scenario| {
        test(&Model::new(scenario));
        Ok(())
    });
    outcome.unwrap();
}

pub struct Model {
    pub scenario: Scenario,
    pub labels: Vec<Option<i32>>,
    /// Ascending; they are negated for a descending order.
    times: Vec<i64>,
    bounds: Vec<(u32, u32)>,
    /// Each row's group's rows, and its own place among them.
    peers: Vec<(std::rc::Rc<Vec<usize>>, usize)>,
}

impl Model {
    pub fn new(scenario: Scenario) -> Self {
        let (mut random, rows) = (super::random(scenario.seed), scenario.rows);
        let mut labels = Vec::new();
        while labels.len() < rows {
            let (label, run) = match scenario.grouping {
                Grouping::None => (1, rows),
                Grouping::Runs { longest } => (labels.len(), random.random_range(1..=longest)),
                Grouping::Interleaved { count } => (random.random_range(0..count), 1),
            };
            labels.resize(rows.min(labels.len() + run), Some(label as i32).filter(|&label| label != 0));
        }
        // Ties, gaps, and one burst in which time stands still.
        let mut time = -100;
        let tick = |row: usize| {
            time +=
                if (rows / 3..rows / 2).contains(&row) { 0 } else { [0, 1, 1, 2, 3, 40][random.random_range(0..6)] };
            time
        };
        let times = (0..rows).map(tick).collect();
        let mut groups = std::collections::HashMap::<_, Vec<usize>>::new();
        labels.iter().enumerate().for_each(|(row, label)| groups.entry(*label).or_default().push(row));
        let groups: std::collections::HashMap<_, _> =
            groups.into_iter().map(|(label, rows)| (label, std::rc::Rc::new(rows))).collect();
        let peers: Vec<_> = (0..rows)
            .map(|row| (groups[&labels[row]].clone(), groups[&labels[row]].binary_search(&row).unwrap()))
            .collect();
        let longest = if let Kind::Custom { longest } = scenario.kind { longest } else { 0 };
        let custom = |(group, _): &(std::rc::Rc<Vec<usize>>, usize)| {
            let start = random.random_range(0..=group.len());
            (start as u32, group.len().min(start + random.random_range(0..=longest)) as u32)
        };
        Self { scenario, labels, times, bounds: peers.iter().map(custom).collect(), peers }
    }

    /// The window over some of the rows, as for one batch of a stream.
    pub fn rolling_over(&self, device: &Device, rows: std::ops::Range<usize>) -> Rolling {
        let Scenario { kind, grouping, descending, step, min_periods, .. } = self.scenario;
        let groups = (!matches!(grouping, Grouping::None))
            .then(|| Groups::new(&device.upload(&self.labels[rows.clone()]).unwrap()).unwrap());
        let order = || {
            let keys: Vec<i64> =
                self.times[rows.clone()].iter().map(|time| if descending { -time } else { *time }).collect();
            (if descending { Order::descending } else { Order::ascending })(&device.upload(&keys).unwrap()).unwrap()
        };
        let offset = |offset: Option<i64>| offset.map_or(Offset::UNBOUNDED, Offset::from);
        let shaped = |window: Rolling, center, closed| if center { window.center() } else { window }.closed(closed);
        let window = match kind {
            Kind::Rows { size, center, closed } => shaped(Rolling::rows(size), center, closed),
            Kind::Forward(size) => Rolling::forward(size),
            Kind::Expanding => Rolling::expanding(),
            Kind::RowsBetween(preceding, following) => Rolling::rows_between(offset(preceding), offset(following)),
            Kind::Time { span, center, closed } => shaped(Rolling::time(&order(), span), center, closed),
            Kind::Range(preceding, following) => Rolling::range_between(&order(), offset(preceding), offset(following)),
            Kind::Custom { .. } => {
                let (starts, ends): (Vec<_>, Vec<_>) = self.bounds[rows.clone()].iter().copied().unzip();
                Rolling::custom(&device.upload(&starts).unwrap(), &device.upload(&ends).unwrap())
            }
        };
        groups.iter().fold(window, Rolling::groups).step(step).min_periods(min_periods)
    }

    pub fn rolling(&self, device: &Device) -> Rolling {
        self.rolling_over(device, 0..self.scenario.rows)
    }

    /// The rows in the window of `row`, found by asking the rules about every row of its group.
    pub fn window(&self, row: usize) -> Vec<usize> {
        let (group, i) = (&self.peers[row].0, self.peers[row].1 as i64);
        let between = |x: i64, low: i64, high: i64, closed| match closed {
            Closed::Right => low < x && x <= high,
            Closed::Left => low <= x && x < high,
            Closed::Both => low <= x && x <= high,
            Closed::Neither => low < x && x < high,
        };
        let within = |distance: i64, preceding: Option<i64>, following: Option<i64>| {
            preceding.is_none_or(|preceding| distance >= -preceding)
                && following.is_none_or(|following| distance <= following)
        };
        let holds = |j: i64| {
            let later = self.times[group[j as usize]] - self.times[row];
            match self.scenario.kind {
                Kind::Rows { size, center, closed } => {
                    let end = if center || size == 0 { i + (size as i64 - 1).div_euclid(2) } else { i };
                    between(j, end - size as i64, end, closed)
                }
                Kind::Forward(size) => i <= j && j < i + size as i64,
                Kind::Expanding => j <= i,
                Kind::RowsBetween(preceding, following) => within(j - i, preceding, following),
                Kind::Time { span, center: false, closed } => between(later, -span, 0, closed) && j <= i,
                Kind::Time { span, center: true, closed } => between(2 * later, -span, span, closed),
                Kind::Range(preceding, following) => within(later, preceding, following),
                Kind::Custom { .. } => (self.bounds[row].0..self.bounds[row].1).contains(&(j as u32)),
            }
        };
        (0..group.len()).filter(|&j| holds(j as i64)).map(|j| group[j]).collect()
    }

    /// `function` of each output's window of `values`, and its own value, or `None` with too few observations.
    pub fn expect<T: Copy, R>(
        &self,
        values: &[Option<T>],
        function: impl Fn(&[Option<T>], Option<T>) -> R,
    ) -> Vec<Option<R>> {
        let result = |row: usize| {
            let window: Vec<_> = self.window(row).into_iter().map(|other| values[other]).collect();
            (window.iter().flatten().count() >= self.scenario.min_periods).then(|| function(&window, values[row]))
        };
        (0..values.len()).step_by(self.scenario.step).map(result).collect()
    }
}
