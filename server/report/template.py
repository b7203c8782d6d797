"""The report's Jinja template. It is a Python file because Flower's app bundle drops `.html`."""

PAGE = """\
{% import "parts" as parts %}
<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>jamwatch: {{ title }}</title>
<style>{% include "style" %}</style>

<h1>jamwatch: {{ title }}</h1>
<p>{{ metrics.stations | length | counted("station") }}, {{ "federated" if scenario.federate else "each alone" }},
{{ scenario.rounds | counted("round") }}, method “{{ scenario.method }}”, {{ scenario.members | counted("member") }}
{{ "of the user's network" if scenario.network else "of ResNet18 at width %s" % scenario.width }},
seed {{ scenario.seed }}.</p>
<h2>What was found</h2>
<ul class="findings">{% for finding in findings %}<li>{{ finding }}</li>{% endfor %}</ul>
{% if incidents %}
<section class="incidents"><h2>What was left out or held back</h2>
<ul>{% for line in incidents[-summary.MOST_INCIDENTS:] %}<li>{{ line }}.</li>{% endfor %}</ul>
{% if incidents[:-summary.MOST_INCIDENTS] %}
<details{{ " open" if incidents | length <= 50 }}><summary>Before those</summary>
<ul>{% for line in incidents[:-summary.MOST_INCIDENTS] %}<li>{{ line }}.</li>{% endfor %}</ul></details>
{% endif %}
</section>
{% endif %}

{% if scores.totals %}
<h2>All stations together</h2>
{{ parts.models(scores.totals) }}
{% if OURS in scores.totals %}{{ parts.drawn(curves(*scores.scoring(OURS))) }}{% endif %}
<dl>{% for model in scores.totals if model != OURS %}<dt>{{ model }}</dt><dd>{{ MEANINGS[model] }}</dd>{% endfor %}</dl>
<p>Errors are misses, false alarms and jammers given the wrong class, on test snapshots that nothing was trained on.
Recall and F2 count a jammer as found whatever class it is given. A round's point is over the stations that scored
it, and round 0 is the model before the rounds.
All this is one seed: <code>jamwatch sweep</code> gives the spread over several.</p>

<h2>Detection by jammer-to-noise ratio</h2>
{% set rated = scores.totals.items() | reverse | selectattr("1.found_by_jnr") | list %}
{% if rated %}
<div class="scroll"><table class="narrow">
<thead><tr><th>JNR, dB</th>{% for model, _ in rated %}<th>{{ model }}</th>{% endfor %}</tr></thead>
{% for edge in rated | map(attribute="1.found_by_jnr") | map("list") | sum(start=[]) | unique | sort %}
<tr><th>{{ edge }} to {{ edge + charts.JNR_STEP_DB }}</th>
{% for _, score in rated %}{{ parts.of(*score.found_by_jnr.get(edge, (0, 0))) }}{% endfor %}</tr>
{% endfor %}
</table></div>
<p>Jammed test snapshots that were found, of those whose ratio is known.</p>
{% else %}<p>Not measured: it needs each jammer's <code>jnr_db</code>, in a station's <code>truth.csv</code>.</p>
{% endif %}
{% endif %}

{% for name, spread in spreading.items() %}
<h2>New class: {{ name }}</h2>
<p>The percentage of its test snapshots that each station names rightly, by round. In brackets, its labels of it.</p>
<div class="row">
{% for model, stations in spread.percentages.items() %}
<div><h3>{{ model }}</h3><div class="scroll"><table>
<thead><tr><th>station</th>{% for round in spread.rounds %}<th>{{ round }}</th>{% endfor %}</tr></thead>
{% for station, percentages in stations.items() %}
<tr><th>{{ station }} ({{ spread.labels[station] }})</th>
{% for each in percentages %}
{% if each is none %}<td></td>
{% else %}<td style="background: rgb(90 160 240 / {{ (0.8 * each) | round }}%)">{{ "%.0f" % each }}</td>{% endif %}
{% endfor %}</tr>
{% endfor %}
</table></div></div>
{% endfor %}
</div>
{% endfor %}

<h2>Station by station</h2>
<p>The errors of each model. Recall and false alarms are jamwatch's.
{{- " A station's name opens its details." if not unfolded }}</p>
<div class="scroll"><table class="wide">
<thead><tr><th>station</th>{% for model in scores.totals | reverse %}<th>{{ model }}</th>{% endfor %}
<th>recall</th><th>false alarms</th><th>updates left out</th><th>labels</th><th>test snapshots</th></tr></thead>
{% for name, log in metrics.stations.items() %}
{% set own = scores.by_station.get(name, {}) %}{% set refused = log.rounds | selectattr("refused") | list | length %}
<tr><th><a href="#station-{{ loop.index }}">{{ name }}</a>
{{- " (round %d)" % scores.behind(name) if scores.behind(name) }}</th>
{% for model in scores.totals | reverse %}
<td{% if model == OURS %} class="ours"{% endif %}>{{ own[model].errors | number if model in own else "-" }}</td>
{% endfor %}
{% for rate in ("recall", "false_alarm_rate") %}
<td>{{ own[OURS][rate] | percent if OURS in own else "-" }}</td>
{% endfor %}
<td{% if refused %} class="note"{% endif %}>{{ refused }}</td>
<td>{{ log.holdings.labels.values() | sum | number }}</td><td>{{ log.holdings.test.values() | sum | number }}</td></tr>
{% endfor %}
</table></div>

{% for name, log in metrics.stations.items() %}
{% set held, own = log.holdings, scores.by_station.get(name, {}) %}{% set specimens, picture = pictures(name) %}
<details class="station"{{ " open" if unfolded }}><summary><h2>{{ name }}</h2></summary>
<p id="station-{{ loop.index }}">
{{ log.kind | capitalize }} station, {{ "simulated" if log.simulated else "from its own folder" }}.
Labels:
{% for label, count in held.labels | dictsort %}{{ count }} {{ label }}{{ ", " if not loop.last }}
{%- else %}not one{% endfor %}.
{{ held.unlabelled | number }} unlabelled and {{ held.test.values() | sum | number }} test snapshots.
{% if scores.behind(name) %}<strong>Its latest score is of round {{ scores.behind(name) }}.</strong>{% endif %}</p>
{% if specimens %}{{ parts.specimens(specimens) }}{% endif %}
{% if picture %}<img src="data:image/png;base64,{{ picture }}" alt="Example spectrograms">{% endif %}
{% if own %}{{ parts.models(own) }}{% endif %}
{% if OURS in own %}{{ parts.drawn(curves(name)) }}{% endif %}
{% if OURS in own or log.rounds | selectattr("vote") | list or log.rounds | selectattr("refused") | list %}
{{ parts.rounds(log.rounds) }}
{% endif %}
<div class="row">
{% for model, score in own.items() if model != "always-none" and model not in scores.comparisons %}
{{ parts.confusion(model, score, metrics.classes) }}
{% endfor %}
</div>
</details>
{% endfor %}

<h2>How this run was made</h2>
<dl>
{% for start in starts %}
<dt>{{ "Resumed" if start.resumed else "Begun" }}</dt>
<dd>{{ start.utc }}, by <code>{{ start.command }}</code>, with
{{ start.versions.items() | map("join", " ") | join(", ") }}</dd>
{% else %}<dt>Begun</dt><dd>By a version that recorded neither itself nor its command: 0.2.0 or earlier.</dd>
{% endfor %}
{% for origin, sources in (starts[-1].data.items() if starts else []) | groupby("1.origin") %}
<dt>{{ {"simulated": "Simulated", "folder": "Station folders", "deployed": "Deployed"}[origin] }}</dt>
<dd>{% for name, source in sources %}{{ name }}
{%- if source.folder %}: <code>{{ source.folder }}</code>{% endif %}
{%- if source.labels_sha256 %} (SHA-256 of its labels: {{ source.labels_sha256[:12] }}…){% endif %}
{{- ", " if not loop.last }}{% endfor %}</dd>
{% endfor %}
<dt>Not at the default</dt><dd>{{ parts.listed(settings.unusual) }}</dd>
</dl>
<details><summary>All settings</summary><p>{{ parts.listed(settings.all) }}</p></details>
</html>
"""
