"""Twenty of the ordinary functions as bodies for the `row` kernel of `baselines.py`. Needs an NVIDIA GPU and CuPy.

Unlike ours, they have their scalar arguments as constants, and their times leave out allocation.
"""

from typing import Any

import cupy as cp
import numpy as np
from baselines import MEAN, run_row

NULL = "{ is_valid = false; return 0; }"
BODIES = {
    "ema": """
        int k = s;
        while (!OK(k)) k++;
        double t = x[k];
        for (k++; k < e; k++) if (OK(k)) t = 0.75 * x[k] + 0.25 * t;
        return t;""",
    "rev_idx": "int k = e; while (k > s && OK(k - 1) && x[k - 1] > 2) k--; return e - k;",
    "pairs_slice": """
        double a = 0, b = 0, ab = 0, aa = 0, bb = 0;
        int pairs = 0;
        for (int k = s + 1; k < e; k++) if (OK(k) && OK(k - 1)) { a += x[k]; b += x[k - 1]; pairs++; }
        if (pairs < 2) RETURN_NULL
        a /= pairs; b /= pairs;
        for (int k = s + 1; k < e; k++) if (OK(k) && OK(k - 1)) {
            double p = x[k] - a, q = x[k - 1] - b;
            ab += p * q; aa += p * p; bb += q * q;
        }
        return ab / sqrt(aa * bb);""",
    "kendall": """
        long long total = 0;
        EACH {
            double v = x[k];
            int t = 0;
            for (int j = k + 1; j < e; j++) if (OK(j)) t += (x[j] > v) - (x[j] < v);
            total += t;
        }
        return total;""",
    "entropy": """
        unsigned h[8] = {};
        EACH h[x[k] % 8]++;
        double t = 0;
        for (int j = 0; j < 8; j++) if (h[j]) { double p = (double)h[j] / n; t -= p * log2(p); }
        return t;""",
    "match_guard": "int t = 0; EACH t += x[k] > 3 ? 2 : (x[k] > 0) - (x[k] < 0); return t;",
    "label_block": "EACH if (x[k] > 3) return 2 * (k - s); return -2;",
    "checked": "int t = 1; EACH { long long p = (long long)t * x[k]; t = (int)p; if (t != p) RETURN_NULL } return t;",
    "hash": "Out h = 0xcbf29ce484222325; EACH h = (h ^ x[k]) * 0x100000001b3; return h;",
    "rms32": "float t = 0; EACH t += x[k] * x[k]; return sqrtf(t / n);",
    "vwap": "double a = 0, b = 0; EACH { double v = y[k]; a += x[k] * v; b += v; } is_valid = b != 0; return a / b;",
    "zscore": "if (n < 2 || !OK(e - 1)) RETURN_NULL"
    + MEAN
    + "double d = 0; EACH d += (x[k] - m) * (x[k] - m); return (x[e - 1] - m) / sqrt(d / (n - 1));",
    "meanabsdev": MEAN + "double d = 0; EACH d += fabs(x[k] - m); return d / n;",
    "slope": """
        double i = 0, si = 0, sx = 0, six = 0, sii = 0;
        for (int k = s; k < e; k++, i += 1) if (OK(k)) { si += i; sx += x[k]; six += i * x[k]; sii += i * i; }
        return (n * six - si * sx) / (n * sii - si * si);""",
    "peaks": """
        int t = 0;
        for (int k = s + 1; k < e - 1; k++) t += OK(k - 1) & OK(k) & OK(k + 1) & (x[k] > x[k - 1]) & (x[k] > x[k + 1]);
        return t;""",
    "enum_state": """
        bool is_high = false;
        unsigned t = 0;
        EACH { bool rises = !is_high & (x[k] > 4); t += rises; is_high = rises | (is_high & !(x[k] < 2)); }
        return t;""",
    "irls": MEAN
    + """
        for (int turn = 0; turn < 5; turn++) {
            double a = 0, b = 0;
            EACH { double weight = 1 / (1 + fabs(x[k] - m)); a += weight * x[k]; b += weight; }
            if (fabs(a / b - m) < 1e-2) break;
            m = a / b;
        }
        return round(m);""",
    "decay": "if (!OK(e - 1)) RETURN_NULL double t = 0; EACH t += x[k] * exp((y[k] - y[e - 1]) / 3.0); return t;",
    # `log` rises, so the greatest logarithm is that of the greatest value.
    "named_map": """
        double top = 0, t = 0;
        EACH if (x[k] > top) top = x[k];
        top = log(top);
        EACH t += top - log(x[k]);
        return t;""",
    "push": """
        int seen[256], count = 0;
        EACH {
            int j = 0;
            while (j < count && seen[j] != x[k]) j++;
            if (j == count) seen[count++] = x[k];
        }
        for (int k = 1; k < count; k++) {
            int v = seen[k], j = k;
            for (; j > 0 && seen[j - 1] > v; j--) seen[j] = seen[j - 1];
            seen[j] = v;
        }
        return seen[count / 2];""",
}


def run(name: str, inputs: list[Any], valid: Any, size: int, result: str) -> tuple[float, Any, Any]:
    """Give the time in ms, the results, and whether each is valid."""
    x, y, out = cp.asarray(inputs[0]), cp.asarray(inputs[-1]), cp.empty(len(inputs[0]), result)
    mask = None if valid is None else cp.asarray(np.packbits(valid, bitorder="little").view(np.uint32))
    time, bitmap = run_row(BODIES[name].replace("RETURN_NULL", NULL), x, y, out, size, mask)
    return time, out.get(), np.unpackbits(bitmap.get().view(np.uint8), bitorder="little").view(bool)
