"""What everything.py times. Statements see x, a table of n rows and 6 inputs, and rng."""

import shlex

RULE = "rule = co.build_rule(x, 60); y = np.linalg.norm(rule.nodes, axis=1)\n"
ESTIMATE = RULE + "est = rule.estimate(y)\n"
SET = "from collocus.regions.generated import generated_set; F = generated_set(12, 40, rng=5)\n"
DRAWS = SET + "d = co.sample(F, n // 5, 'billiard'); import pandas, scipy.stats\n"
POLYTOPE = "P = co.Polytope(rng.normal(size=(120, 20)), np.ones(120))\n"
SKLEARN = "from sklearn.cluster import BisectingKMeans, KMeans"
KMEANS = SKLEARN, "KMeans(60, n_init=1).fit(x)"
GRID = "g = co.grids.gauss_legendre(3, 6, bounds=(0, 4))\n"
PROCESS = (
    RULE
    + """from sklearn.gaussian_process import GaussianProcessRegressor, kernels as k
gp = GaussianProcessRegressor(k.ConstantKernel() * k.Matern(nu=2.5) + k.WhiteKernel())
"""
)
FITS = """from sklearn import linear_model, model_selection, preprocessing
x = x[: n // 10]; y = x[:, 0] ** 3; fit = linear_model.LinearRegression()
"""
NUMPY_CONTAINS = """def contains(x):
    inside = (np.abs(x) <= 1).all(axis=1)
    for c in F.constraints:
        z = np.c_[np.ones(inside.sum()), x[inside][:, [int(v[1:]) for v in c.model.variables]]]
        value = np.einsum("ij,ij->i", z @ c.model.matrix, z)
        inside[inside] = (value >= c.lower) & (value <= c.upper)
    return inside
"""
PLOT = """from collocus import plot
draw = lambda figure, subject: plot.save(figure(subject, ax=plot.new_axes()), 'p.png')
"""

# Name: set-up, the timed statement, and the peer's set-up and statement if there is one.
PYTHON = {
    "kernel rule": ("", "co.build_rule(x, 60)", *KMEANS),
    "pca rule": ("", "co.build_rule(x, 60, method='pca')", SKLEARN, "BisectingKMeans(60).fit(x)"),
    "kmeans rule": ("", "co.build_rule(x, 60, method=co.KMeans(1))", *KMEANS),
    "rsc rule": ("", "co.build_rule(x, 60, method='rsc')", *KMEANS),
    "random rule": ("", "co.build_rule(x, 60, method='random')"),
    "refine, replace, subset": (RULE, "rule.refine(20).replace(0).subset(range(40))"),
    "preview": (RULE, "rule.preview()"),
    "save, load": (RULE + "import zipfile", "rule.save('r.npz'); co.Rule.load('r.npz')"),
    "estimate": (
        RULE,
        "rule.estimate(y).mean",
        PROCESS,
        "gp.fit(rule.nodes, y).predict(x, return_std=True)",
    ),
    "estimate, n / 10 outputs": (
        RULE,
        "rule.estimate(np.sin(np.outer(y, np.linspace(0, 1, n // 10)))).mean",
    ),
    "power_mean": (ESTIMATE, "est.power_mean(4)"),
    "predict": (ESTIMATE, "est.predict(x)", PROCESS + "gp.fit(rule.nodes, y)", "gp.predict(x)"),
    "quantile, exceedance": (ESTIMATE, "est.quantile(0.5), est.exceedance(3)"),
    "importance, table_error": (ESTIMATE, "est.importance(), est.table_error"),
    "grid, reweighted": (
        GRID,
        "co.grids.reweight(g, x)",
        GRID + "from scipy.spatial import KDTree",
        "s = np.ptp(x, axis=0); np.bincount(KDTree(g.nodes / s).query(x / s, workers=-1)[1])",
    ),
    "from_marginals": (GRID, "co.grids.from_marginals(x, 3)"),
    "datasets, genz": (
        "co.genz, co.datasets; import scipy.special",
        "co.genz.oscillatory(co.datasets.copula_beta(n, 6, rho=0.5))",
    ),
    "compare": ("import pandas, scipy.linalg", "co.compare(x, co.genz.oscillatory, [20], seeds=1)"),
    "propagate": ("co.Study", "co.propagate(np.linalg.norm, x, 60)"),
    "plots of a rule": (
        ESTIMATE + PLOT,
        "draw(plot.nodes, rule), draw(plot.distribution, est), draw(plot.importance, est)",
    ),
    "sample a polytope": (POLYTOPE, "co.sample(P, n // 5)"),
    "ess, rhat": (
        POLYTOPE + "d = co.sample(P, n // 5)",
        "d.ess",
        POLYTOPE + "import arviz\n"
        "c = arviz.convert_to_dataset(co.sample(P, n // 5).points.reshape(4, -1, 20))",
        "arviz.ess(c), arviz.rhat(c)",
    ),
    "fit_model, n / 10 runs": (
        "co.fit_model",
        "co.fit_model(list('abcdef'), x[: n // 10], x[: n // 10, 0] ** 3)",
        FITS,
        "z = preprocessing.PolynomialFeatures().fit_transform(x); fit.fit(z, y); "
        "model_selection.cross_val_predict(fit, z, y, cv=10)",
    ),
    "fit_function, n / 10 runs": (
        "co.fit_function; import scipy.stats",
        "co.fit_function(lambda x: x[:, 0] ** 3, dict.fromkeys('abcdef', (0, 1)), runs=n // 10)",
    ),
    "contains": (
        DRAWS + "z = np.tile(d.points, (5, 1)) * 1.05",
        "F.contains(z)",
        DRAWS + "z = np.tile(d.points, (5, 1)) * 1.05\n" + NUMPY_CONTAINS,
        "contains(z)",
    ),
    "sample a feasible set": (SET, "co.sample(F, n // 5, 'billiard')"),
    "sample by population": (SET, "co.sample(F, n // 5, 'population')"),
    "check_rejection": (
        DRAWS,
        "co.check_rejection(F, co.PolytopeRejection(60, bounds='sample'), draws=d).efficiency(n)",
    ),
    "compare_draws, volume_quantiles": (
        DRAWS,
        "co.compare_draws(d, d), co.volume_quantiles(F, 'e0', d)",
    ),
    "leave_one_out, 6 experiments": (
        SET + "import pandas",
        "co.leave_one_out(generated_set(6, 6, rng=5), n // 5)",
    ),
    "plots of draws": (DRAWS + PLOT, "draw(plot.trace, d), draw(plot.marginals, d)"),
    "volume": (SET, "F.volume(points=max(n // 6, 500))"),
    "consistency, n / 2000 directions": (
        SET + "import scipy.sparse",
        "F.consistency(), F.predict_many(rng.normal(size=(1 + n // 2000, 12)), cuts=0)",
    ),
}
PEER_READER = (
    "import pandas, sklearn.cluster as c; c.KMeans(60, n_init=1).fit(pandas.read_csv('t.csv'))"
)
COMMANDS = {
    "rule": ("collocus rule t.csv -k 60 -o n.csv", f"python -c {shlex.quote(PEER_READER)}"),
    "sample": ("collocus sample p.npz -n {draws} -o d.parquet",),
    "sample, to CSV": ("collocus sample p.npz -n {draws} -o d.csv",),
    "check": ("collocus check f.toml",),
    "predict": ("collocus predict f.toml --draws {draws} -t x0",),
    "init": ("collocus init s t.csv -k 60 --command 'echo {{{{x0}}}}'",),
    "run": ("collocus run s",),
    "refine": ("collocus refine s --extra 20",),
    "collect": ("collocus collect s",),
    "report": ("collocus report s",),
    "demo": ("collocus demo",),
}
