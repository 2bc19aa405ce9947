"""From a frame of counts to a chart of the next four weeks: writes forecast.png."""

from matplotlib.figure import Figure

import hab_ray

# Any frame with these three columns will do. This one is simulated.
samples = hab_ray.simulate(stations=2, years=5)[0][["station", "date", "cells"]]

model = hab_ray.train(samples, preset="quick")
forecast = hab_ray.forecast(model, samples)

station = forecast["station"].iloc[-1]
ahead = forecast[forecast["station"] == station]
recent = samples[samples["station"] == station].tail(20)

figure = Figure(figsize=(8, 4), layout="constrained")
axes = figure.subplots()
axes.plot(recent["date"], recent["cells"], "k.-", label="counts")
axes.plot(ahead["week"], ahead["cells"], "o-", label="forecast")
axes.fill_between(ahead["week"], ahead["cells_low"], ahead["cells_high"], alpha=0.2, label="80%")
axes.set(yscale="symlog", ylabel="cells/mL", title=f"{station} (simulated)")
axes.legend()
figure.savefig("forecast.png")
