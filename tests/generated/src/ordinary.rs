//! Ordinary functions, written without regard to what the macro can rewrite. Each is valid Rust.

use rolling::prelude::*;

#[rolling_udf]
fn ema(w: Window<f64>, alpha: f64) -> Option<f64> {
    let mut e = None;
    for x in w.valid() {
        e = Some(match e {
            None => x,
            Some(p) => alpha * x + (1.0 - alpha) * p,
        });
    }
    e
}

#[rolling_udf]
fn while_let(w: Window<f64>) -> f64 {
    let mut it = w.valid();
    let mut s = 0.0;
    while let Some(x) = it.next() {
        s += x * x;
    }
    s
}

#[rolling_udf]
fn rev_idx(w: Window<f64>) -> u32 {
    let n = w.len();
    let mut c = 0;
    for i in (0..n).rev() {
        if w.at(i) > 2.0 { c += 1 } else { break }
    }
    c
}

#[rolling_udf]
fn pairs_slice(w: Window<f64>) -> Masked<f64> {
    let n = w.len();
    if n < 3 {
        return Masked::null();
    }
    w.slice(1..).zip(w.slice(..n - 1)).corr()
}

#[rolling_udf]
fn kendall(w: Window<f64>) -> i64 {
    let n = w.len();
    let mut s = 0;
    for i in 0..n {
        for j in i + 1..n {
            if w.at(j) > w.at(i) {
                s += 1
            } else if w.at(j) < w.at(i) {
                s -= 1
            }
        }
    }
    s
}

#[rolling_udf]
fn entropy(w: Window<u8>) -> f64 {
    let mut h = [0u32; 8];
    for x in w.valid() {
        h[(x % 8) as usize] += 1;
    }
    let n = w.count() as f64;
    h.iter()
        .filter(|&&c| c > 0)
        .map(|&c| {
            let p = c as f64 / n;
            -p * p.log2()
        })
        .sum()
}

#[rolling_udf]
fn closure_mut(w: Window<f64>) -> (f64, u32) {
    let (mut s, mut n) = (0.0, 0);
    let mut add = |x: f64| {
        s += x;
        n += 1;
    };
    for x in w.valid() {
        add(x);
    }
    (s, n)
}

#[rolling_udf]
fn match_guard(w: Window<i32>, lim: i32) -> i32 {
    let mut s = 0;
    for x in w {
        s += match x.get() {
            Some(v) if v > lim => 2,
            Some(0) => 0,
            Some(v) if v < 0 => -1,
            Some(_) => 1,
            None => continue,
        };
    }
    s
}

#[rolling_udf]
fn label_block(w: Window<f64>, lim: f64) -> i32 {
    let k = 'f: {
        for (i, x) in w.iter().enumerate() {
            if x > lim {
                break 'f i as i32;
            }
        }
        -1
    };
    k * 2
}

#[rolling_udf]
fn shadow(w: Window<f64>, k: f64) -> f64 {
    let k = k * 2.0;
    let w = w.map(|x| x + 1.0);
    let mut s = 0.0;
    for k2 in w.valid() {
        let k2 = k2 * k;
        s += k2;
    }
    s
}

#[rolling_udf]
fn infer_sum(w: Window<i32>) -> i64 {
    let t = w.valid().map(i64::from).sum();
    fn half(t: i64) -> i64 {
        t / 2
    }
    half(t)
}

#[rolling_udf]
fn checked(w: Window<i32>) -> Option<i32> {
    w.valid().try_fold(1i32, |a, x| a.checked_mul(x))
}

#[rolling_udf]
fn hash(w: Window<i64>) -> u64 {
    w.valid().fold(0xcbf29ce484222325u64, |h, x| (h ^ x as u64).wrapping_mul(0x100000001b3))
}

#[rolling_udf]
fn rms32(w: Window<f32>) -> f32 {
    (w.valid().map(|x| x * x).sum::<f32>() / w.count() as f32).sqrt()
}

#[rolling_udf(types(f64, f32))]
fn gen_float<T: Float>(w: Window<T>) -> T {
    let mut s = T::ZERO;
    for x in w.valid() {
        s = s + x.abs().sqrt();
    }
    s
}

#[rolling_udf]
fn vwap(p: Window<f64>, v: Window<i32>) -> Option<f64> {
    let (mut a, mut b) = (0.0, 0.0);
    for (p, v) in p.zip(v).valid() {
        a += p * v as f64;
        b += v as f64;
    }
    (b != 0.0).then_some(a / b)
}

#[rolling_udf]
fn flags(x: Window<f64>, f: Window<bool>) -> f64 {
    x.iter().zip(f.iter()).filter(|(_, f)| f.unwrap_or(false)).map(|(x, _)| x.unwrap_or(0.0)).sum()
}

#[rolling_udf]
fn fir_idx(w: Window<f64>, taps: &[f64]) -> f64 {
    let mut s = 0.0;
    for i in 0..w.len().min(taps.len()) {
        s += w.at(i).unwrap_or(0.0) * taps[i];
    }
    s
}

#[rolling_udf]
fn ohlc(w: Window<f64>) -> Option<(f64, f64, f64, f64)> {
    Some((w.valid().next()?, w.max().get()?, w.min().get()?, w.valid().last()?))
}

#[rolling_udf]
fn div_guard(w: Window<i32>) -> i32 {
    if w.min() > 0 { w.map(|x| 1000 / x).sum().unwrap_or(0) } else { -1 }
}

#[rolling_udf]
fn lookup_guard(w: Window<u8>, t: &[f64]) -> Option<f64> {
    if (w.max().get()? as usize) < t.len() { w.map(|i| t[i as usize]).max().get() } else { None }
}

#[rolling_udf]
fn zscore(w: Window<f64>) -> Masked<f64> {
    (w.last() - w.mean()) / w.std()
}

#[rolling_udf]
fn meanabsdev(w: Window<f64>) -> Option<f64> {
    let m = w.mean().get()?;
    w.map(|x| (x - m).abs()).mean().get()
}

#[rolling_udf]
fn slope(w: Window<f64>) -> f64 {
    let (mut sx, mut sy, mut sxy, mut sxx, mut n) = (0.0, 0.0, 0.0, 0.0, 0.0);
    for (i, y) in w.iter().enumerate() {
        if let Some(y) = y.get() {
            let x = i as f64;
            sx += x;
            sy += y;
            sxy += x * y;
            sxx += x * x;
            n += 1.0;
        }
    }
    (n * sxy - sx * sy) / (n * sxx - sx * sx)
}

#[rolling_udf]
fn argmax(w: Window<f64>) -> Option<usize> {
    w.valid().enumerate().max_by(|a, b| a.1.partial_cmp(&b.1).unwrap()).map(|(i, _)| i)
}

#[rolling_udf]
fn streak(w: Window<bool>) -> u32 {
    w.iter()
        .scan(0, |r, b| {
            *r = if b == true { *r + 1 } else { 0 };
            Some(*r)
        })
        .max()
        .unwrap_or(0)
}

#[rolling_udf]
fn rposition(w: Window<f64>, lim: f64) -> Option<usize> {
    w.iter().rposition(|x| x > lim)
}

#[rolling_udf]
fn peaks(w: Window<f64>) -> usize {
    if w.len() < 3 {
        return 0;
    }
    (1..w.len() - 1).filter(|&i| w.at(i) > w.at(i - 1) && w.at(i) > w.at(i + 1)).count()
}

#[rolling_udf]
fn inclusive(w: Window<f64>) -> f64 {
    let n = w.len();
    let mut s = 0.0;
    for k in 1..=n {
        s += k as f64 * w.at(k - 1).unwrap_or(0.0);
    }
    s
}

#[rolling_udf]
fn halves(w: Window<f64>) -> Masked<f64> {
    let h = w.len() / 2;
    w.slice(h..).mean() - w.slice(..h).mean()
}

#[rolling_udf]
fn inside_then(w: Window<f64>) -> Option<f64> {
    (w.count() > 2).then(|| w.valid().map(|x| x * x).sum())
}

#[rolling_udf]
fn helper(w: Window<f64>) -> f64 {
    fn mean(w: Window<f64>) -> f64 {
        w.valid().sum::<f64>() / w.count() as f64
    }
    let m = mean(w);
    w.valid().map(|x| (x - m).powi(2)).sum()
}

#[rolling_udf]
fn enum_state(w: Window<f64>) -> u32 {
    #[derive(PartialEq, Clone, Copy)]
    enum S {
        Lo,
        Hi,
    }
    let mut s = S::Lo;
    let mut n = 0;
    for x in w.valid() {
        s = match (s, x) {
            (S::Lo, v) if v > 4.0 => {
                n += 1;
                S::Hi
            }
            (S::Hi, v) if v < 2.0 => S::Lo,
            (o, _) => o,
        };
    }
    n
}

#[rolling_udf]
fn irls(w: Window<f64>) -> Option<f64> {
    let mut m = w.mean().get()?;
    for _ in 0..5 {
        let (mut a, mut b) = (0.0, 0.0);
        for x in w.valid() {
            let k = 1.0 / (1.0 + (x - m).abs());
            a += k * x;
            b += k;
        }
        let n = a / b;
        if (n - m).abs() < 1e-2 {
            break;
        }
        m = n;
    }
    Some(m.round())
}

#[rolling_udf]
fn decay(x: Window<f64>, t: Window<Timestamp<Seconds>>, tau: f64) -> Option<f64> {
    let now = t.last().get()?;
    Some(x.zip(t).valid().map(|(x, t)| x * (-now.seconds_since(t) / tau).exp()).sum())
}

#[rolling_udf]
fn named_map(w: Window<f64>) -> f64 {
    let logs = w.map(f64::ln);
    let m = logs.max().unwrap_or(0.0);
    logs.valid().map(|x| m - x).sum()
}

#[rolling_udf]
fn peekable(w: Window<i32>) -> u32 {
    let mut it = w.valid().peekable();
    let mut n = 0;
    while let Some(x) = it.next() {
        if it.peek() != Some(&x) {
            n += 1;
        }
    }
    n
}

#[rolling_udf]
fn sum_option(w: Window<f64>) -> Option<f64> {
    w.iter().map(|x| x.get()).sum()
}

#[rolling_udf]
fn fold_array(w: Window<u8>) -> u32 {
    let h = w.valid().fold([0u32; 4], |mut h, x| {
        h[(x & 3) as usize] += 1;
        h
    });
    h.into_iter().max().unwrap()
}

#[rolling_udf]
fn step_skip(w: Window<f64>, k: usize) -> f64 {
    w.valid().skip(1).step_by(k).take(5).sum()
}

#[rolling_udf]
fn widened(w: Window<i32>) -> Masked<i64> {
    w.map(|x| x.into()).sum()
}

#[rolling_udf]
fn iqr(w: Window<f64>) -> (Masked<f64>, usize) {
    let (a, b) = (w.quantile(0.25), w.quantile(0.75));
    let i = b - a;
    (i, w.iter().filter(|&x| x > b + i * 1.5).count())
}

#[rolling_udf]
fn hypot(x: Window<f64>, y: Window<f32>) -> f64 {
    x.zip(y).valid().map(|(a, b)| a.hypot(b as f64)).sum()
}

#[rolling_udf]
fn mut_param(w: Window<f64>, mut k: f64) -> f64 {
    let mut s = 0.0;
    for x in w.valid().rev() {
        s += k * x.sqrt();
        k *= 0.9;
    }
    s
}

#[rolling_udf]
fn assert(w: Window<f64>) -> f64 {
    let mut s = 0.0;
    for x in w.valid() {
        assert!(x >= 0.0, "negative: {x}");
        s += x;
    }
    s
}

#[rolling_udf]
fn cycle(w: Window<f64>, k: &[f64]) -> f64 {
    w.valid().zip(k.iter().cycle()).map(|(x, k)| x * k).sum()
}

#[rolling_udf]
fn range_zip(w: Window<f64>) -> f64 {
    (1..).zip(w.valid()).map(|(i, x)| x * i as f64).sum()
}

#[rolling_udf]
fn push(w: Window<i32>) -> Option<i32> {
    let mut s = Scratch::<i32, 256>::new();
    for x in w.valid() {
        if !s.contains(&x) {
            s.push(x);
        }
    }
    s.sort_unstable();
    s.get(s.len() / 2).copied()
}

#[rolling_udf]
fn shortcirc(w: Window<f64>) -> bool {
    w.valid().any(|x| x > 5.5) && !w.valid().any(|x| x < 1.2) || w.valid().count() < 2
}

#[rolling_udf]
fn rem(w: Window<f64>, m: f64, k: usize) -> f64 {
    let mut s = 0.0;
    for (i, x) in w.valid().enumerate() {
        if i % k == 0 {
            s += x % m;
        }
    }
    s %= 7.5;
    s
}

#[rolling_udf]
fn array_fn(w: Window<f64>) -> f64 {
    let m: [f64; 3] = core::array::from_fn(|p| w.valid().map(|x| x.powi(p as i32 + 1)).sum());
    m[2] - m[1] * m[0]
}

#[rolling_udf]
fn with_macro(w: Window<f64>) -> f64 {
    macro_rules! sq {
        ($e:expr) => {
            $e * $e
        };
    }
    let mut s = 0.0;
    for x in w.valid() {
        s += sq!(x - 1.0);
    }
    s
}

#[rolling_udf]
fn is_sorted(w: Window<i32>) -> bool {
    w.valid().is_sorted()
}

#[rolling_udf]
fn row(a: Masked<f64>, b: Masked<i32>) -> Masked<f64> {
    if b == 0 {
        return Masked::null();
    }
    a / b.cast::<f64>()
}

#[rolling_udf]
mod red_local {
    use rolling::prelude::*;
    #[derive(Clone, Copy)]
    struct Above {
        lim: f64,
    }
    impl Reduction<f64> for Above {
        type State = u32;
        type Output = u32;
        fn empty(self) -> u32 {
            0
        }
        fn lift(self, x: f64) -> u32 {
            (x > self.lim) as u32
        }
        fn combine(self, a: u32, b: u32) -> u32 {
            a + b
        }
        fn finish(self, s: u32) -> Masked<u32> {
            s.into()
        }
    }
    #[rolling_udf]
    pub fn f(w: Window<f64>, lim: f64) -> Masked<u32> {
        let r = Above { lim };
        w.reduce(r)
    }
}

#[rolling_udf]
mod mod_trait {
    use rolling::prelude::*;
    trait Sq {
        fn sq(self) -> f64;
    }
    impl Sq for f64 {
        fn sq(self) -> f64 {
            self * self
        }
    }
    const EPS: f64 = 1e-9;
    #[rolling_udf]
    pub fn f(w: Window<f64>) -> f64 {
        w.valid().map(|x| (x.sq() + EPS).ln()).sum()
    }
}

// A tolerance is for reductions, which may regroup their terms, and for the GPU's `ln` and its kin.
agrees_with_plain_rust!(test_ema: ema(w: f64; 0.75));
agrees_with_plain_rust!(test_while_let: while_let(w: f64; ));
agrees_with_plain_rust!(test_rev_idx: rev_idx(w: f64; ));
agrees_with_plain_rust!(test_pairs_slice: pairs_slice(w: f64; ) within 1e-9);
agrees_with_plain_rust!(test_kendall: kendall(w: f64; ));
agrees_with_plain_rust!(test_entropy: entropy(w: u8; ) within 1e-9);
agrees_with_plain_rust!(test_closure_mut: closure_mut(w: f64; ));
agrees_with_plain_rust!(test_match_guard: match_guard(w: i32; 3));
agrees_with_plain_rust!(test_label_block: label_block(w: f64; 3.0));
agrees_with_plain_rust!(test_shadow: shadow(w: f64; 3.0));
agrees_with_plain_rust!(test_infer_sum: infer_sum(w: i32; ));
agrees_with_plain_rust!(test_checked: checked(w: i32; ));
agrees_with_plain_rust!(test_hash: hash(w: i64; ));
agrees_with_plain_rust!(test_rms32: rms32(w: f32; ));
agrees_with_plain_rust!(test_gen_float_f64: gen_float(w: f64; ));
agrees_with_plain_rust!(test_gen_float_f32: gen_float(w: f32; ));
agrees_with_plain_rust!(test_vwap: vwap(p: f64, v: i32; ));
agrees_with_plain_rust!(test_flags: flags(x: f64, f: bool; ));
agrees_with_plain_rust!(test_fir_idx: fir_idx(w: f64; &[0.5, 2.0, 0.25, 1.0, 3.0, 1.5]));
agrees_with_plain_rust!(test_ohlc: ohlc(w: f64; ));
agrees_with_plain_rust!(test_div_guard: div_guard(w: i32; ));
agrees_with_plain_rust!(test_lookup_guard: lookup_guard(w: u8; &[0.5, 2.0, 0.25, 1.0, 3.0, 1.5]));
agrees_with_plain_rust!(test_zscore: zscore(w: f64; ) within 1e-9);
agrees_with_plain_rust!(test_meanabsdev: meanabsdev(w: f64; ) within 1e-9);
agrees_with_plain_rust!(test_slope: slope(w: f64; ));
agrees_with_plain_rust!(test_argmax: argmax(w: f64; ));
agrees_with_plain_rust!(test_streak: streak(w: bool; ));
agrees_with_plain_rust!(test_rposition: rposition(w: f64; 3.0));
agrees_with_plain_rust!(test_peaks: peaks(w: f64; ));
agrees_with_plain_rust!(test_inclusive: inclusive(w: f64; ));
agrees_with_plain_rust!(test_halves: halves(w: f64; ) within 1e-9);
agrees_with_plain_rust!(test_inside_then: inside_then(w: f64; ));
agrees_with_plain_rust!(test_helper: helper(w: f64; ));
agrees_with_plain_rust!(test_enum_state: enum_state(w: f64; ));
agrees_with_plain_rust!(test_irls: irls(w: f64; ));
agrees_with_plain_rust!(test_decay: decay(x: f64, t: Timestamp<Seconds>; 3.0) within 1e-9);
agrees_with_plain_rust!(test_named_map: named_map(w: f64; ) within 1e-9);
agrees_with_plain_rust!(test_peekable: peekable(w: i32; ));
agrees_with_plain_rust!(test_sum_option: sum_option(w: f64; ));
agrees_with_plain_rust!(test_fold_array: fold_array(w: u8; ));
agrees_with_plain_rust!(test_step_skip: step_skip(w: f64; 2));
agrees_with_plain_rust!(test_widened: widened(w: i32; ));
agrees_with_plain_rust!(test_iqr: iqr(w: f64; ));
agrees_with_plain_rust!(test_hypot: hypot(x: f64, y: f32; ) within 1e-9);
agrees_with_plain_rust!(test_mut_param: mut_param(w: f64; 3.0));
agrees_with_plain_rust!(test_assert: assert(w: f64; ));
agrees_with_plain_rust!(test_cycle: cycle(w: f64; &[0.5, 2.0, 0.25, 1.0, 3.0, 1.5]));
agrees_with_plain_rust!(test_range_zip: range_zip(w: f64; ));
agrees_with_plain_rust!(test_push: push(w: i32; ));
agrees_with_plain_rust!(test_shortcirc: shortcirc(w: f64; ));
agrees_with_plain_rust!(test_rem: rem(w: f64; 0.75, 2));
agrees_with_plain_rust!(test_array_fn: array_fn(w: f64; ));
agrees_with_plain_rust!(test_with_macro: with_macro(w: f64; ));
agrees_with_plain_rust!(test_is_sorted: is_sorted(w: i32; ));
agrees_with_plain_rust!(test_red_local: red_local::f(w: f64; 3.0));
agrees_with_plain_rust!(test_mod_trait: mod_trait::f(w: f64; ) within 1e-12);

#[test]
fn test_row() {
    for case in crate::plain::Case::all() {
        let (a, b) = (case.column::<f64>("a"), case.column::<i32>("b"));
        let expected = Vec::from_iter(a.iter().zip(&b).map(|(&a, &b)| row(a.into(), b.into()).get()));
        let device = Device::auto().unwrap();
        let got = row::apply(&device.upload(&a).unwrap(), &device.upload(&b).unwrap()).unwrap();
        assert_eq!(got.to_vec().unwrap(), expected);
    }
}
