"""The report's Jinja template. It is a Python file because Flower's app bundle drops `.html`."""

PAGE = """\
<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>jamwatch: {{ title }}</title>
<style>
  body { font: 15px/1.5 system-ui, sans-serif; color: #1f2328; background: #fff; max-width: 68rem;
         margin: 2rem auto; padding: 0 1rem }
  h2 { margin: 2.5rem 0 0; padding-top: 1rem; border-top: 1px solid #d0d7de }
  h3 { font-size: 1rem; margin: 1.2rem 0 .3rem }
  p { color: #57606a; margin: .3rem 0 .8rem }
  img { width: 100% }
  table { border-collapse: collapse; font-variant-numeric: tabular-nums }
  th, td { padding: .15rem .6rem; text-align: right; white-space: nowrap }
  th { font-weight: 600 }
  thead th { border-bottom: 1px solid #8c959f }
  .text { text-align: left }
  .ours { font-weight: 700; color: #1a5fb4 }
  .right { background: #dafbe1 } .wrong { background: #ffebe9 }
  .row { display: flex; flex-wrap: wrap; gap: 0 2.5rem } .row > div { overflow-x: auto }
</style>
{% macro headings() %}{% for heading in summary.HEADINGS %}<th>{{ heading }}</th>{% endfor %}{% endmacro %}
{% macro figures(score) %}{% for cell in summary.cells(score) %}<td>{{ cell }}</td>{% endfor %}{% endmacro %}
{% macro confusion(caption, score) %}
<div><h3>{{ caption }}</h3><table>
{% set answers = names | select("in", score.confusion.values() | map("list") | sum(start=[])) | list %}
<thead><tr><th class="text">label \\ answer</th>
{% for answer in answers %}<th>{{ answer }}</th>{% endfor %}</tr></thead>
{% for truth in names if truth in score.confusion %}
<tr><th class="text">{{ truth }}</th>
{% for answer in answers %}{% set count = score.confusion[truth].get(answer) %}
{% if count %}<td class="{{ 'right' if is_right(truth, answer) else 'wrong' }}">{{ count }}</td>
{% else %}<td></td>{% endif %}
{% endfor %}</tr>
{% endfor %}
</table></div>
{% endmacro %}
{% macro counted(count, noun) %}{{ count }} {{ noun }}{{ "s" if count != 1 }}{% endmacro %}

<h1>jamwatch: {{ title }}</h1>
<p>{{ counted(metrics.stations | length, "station") }}, {{ "federated" if scenario.federate else "each alone" }},
{{ counted(scenario.rounds, "round") }}, method “{{ scenario.method }}”,
{{ counted(scenario.members, "ResNet18 member") }} of width
{{ scenario.width }}, seed {{ scenario.seed }}.
{% if not metrics.finished %}<strong>This run has not finished.</strong>{% endif %}
Errors are misses, false alarms and jammers given the wrong class, on each station's test snapshots.</p>
<div class="row">
{% for name, log in metrics.stations.items() if log.baselines %}
<div><h3>{{ name }} ({{ summary.origin(log) }})</h3><table>
<thead><tr><th class="text">model</th>{{ headings() }}</tr></thead>
{% for model, score in summary.compared(log) %}
<tr{% if model == "jamwatch" %} class="ours"{% endif %}><td class="text">{{ model }}</td>{{ figures(score) }}</tr>
{% endfor %}
</table></div>
{% else %}<p>No station has test labels, so nothing was scored.</p>
{% endfor %}
</div>
{% for name, picture in spreading.items() %}
<h2>New class: {{ name }}</h2>
<p>The percentage of its test snapshots that each station names rightly.</p>
<img src="{{ picture }}" alt="Stations by rounds">
{% endfor %}

{% for name, log in metrics.stations.items() %}
{% set held = log.holdings %}
<h2>{{ name }}</h2>
<p>{{ log.kind | capitalize }} station, {{ summary.origin(log) }}. Labels:
{% for label, count in held.labels | dictsort %}{{ count }} {{ label }}{{ ", " if not loop.last }}
{%- else %}not one{% endfor %}.
{{ held.unlabelled }} unlabelled and {{ held.test.values() | sum }} test snapshots.</p>
{% for step, reason in log.missed.items() %}<p><strong>Left out of “{{ step }}”: {{ reason }}.</strong></p>{% endfor %}
{% set picture = gallery(name) %}
{% if picture %}
<img src="{{ picture }}" alt="Example spectrograms">
<p>Each snapshot as the network sees it, over the noise floor: one folded period, a close-up, and the whole.</p>
{% endif %}
{% if log.final %}<img src="{{ curves(log) }}" alt="Errors, recall, false alarms and F2 by round">{% endif %}
{% if log.rounds | selectattr("vote") | list or log.rounds | selectattr("refused") | list or log.final %}
<div class="row"><div><table>
<thead><tr><th>round</th>{{ headings() }}<th>voted on</th><th>accepted</th><th>as jammed</th><th>right</th>
<th>members differ</th><th></th></tr></thead>
{% for entry in log.rounds %}
<tr><td>{{ entry.round }}</td>
{% if entry.score %}{{ figures(entry.score) }}{% else %}<td colspan="4"></td>{% endif %}
{% if entry.vote %}{% set vote = entry.vote %}{% set accepted = vote.accepted.values() | sum %}
<td>{{ vote.voted }}</td><td>{{ accepted }}</td><td>{{ accepted - vote.accepted.get("none", 0) }}</td>
<td>{{ "%d of %d" % (vote.right, vote.checked) if vote.checked else "-" }}</td>
<td>{{ summary.percent(vote.disagreement) }}</td>
{% else %}<td colspan="5"></td>{% endif %}
<td class="text">{{ "Update left out: " ~ entry.refused if entry.refused }}</td></tr>
{% endfor %}
</table></div></div>
{% endif %}
<div class="row">
{% for model, score in summary.compared(log) if model != "always-none" %}{{ confusion(model, score) }}{% endfor %}
</div>
{% endfor %}
</html>
"""
