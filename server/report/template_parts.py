"""The style sheet of the report, and the macros that draw its tables and pictures."""

STYLE = """\
body { font: 15px/1.5 system-ui, sans-serif; color: #1f2328; background: #fff; max-width: 68rem;
       margin: 1.5rem auto; padding: 0 1rem; overflow-wrap: anywhere; print-color-adjust: exact }
h1 { font-size: 1.6rem; margin: 0 }
h2 { font-size: 1.25rem; margin: 1.8rem 0 .4rem }
h3 { font-size: 1rem; margin: 1rem 0 .3rem }
p, dd, .key { color: #57606a }
p, ul, dl { margin: .3rem 0 .7rem }
ul { padding-left: 1.2rem }
a { color: #1a5fb4 }
.findings li:first-child { font-weight: 600 }
.incidents { background: #fff8e5; border-left: 4px solid #d4a72c; padding: .1rem 1rem .3rem; margin-top: 1rem }
.incidents h2 { margin-top: .5rem }
dl { display: grid; grid-template-columns: minmax(6.5rem, max-content) minmax(55%, 1fr); gap: .1rem 1rem;
     font-size: .9em }
dt { font-weight: 600 } dd { margin: 0 }
summary { cursor: pointer } summary h2 { display: inline }
.station { border-top: 1px solid #d0d7de; padding: .4rem 0 } .station[open] { padding: .8rem 0 1.2rem }
.scroll { overflow-x: auto; max-width: 100%; margin-bottom: .5rem }
table { font-size: .92em; border-collapse: collapse; font-variant-numeric: tabular-nums; overflow-wrap: normal }
th, td { padding: .15rem .55rem; text-align: right }
td { white-space: nowrap } th { font-weight: 600 }
thead th { border-bottom: 1px solid #8c959f; vertical-align: bottom; line-height: 1.2 }
tr > :first-child { text-align: left; position: sticky; left: 0; background: #fff; padding-left: 0;
                    min-width: 7.8em; overflow-wrap: anywhere }
.narrow tr > :first-child { min-width: 0; white-space: nowrap }
.upright { writing-mode: vertical-rl; rotate: 180deg; text-align: left }
.ours, .ours th { font-weight: 700; color: #1a5fb4 }
.right { background: #dafbe1 } .wrong { background: #ffebe9 } .note { background: #fff8e5 }
.row { display: flex; flex-wrap: wrap; gap: 0 2.5rem } .row > div { max-width: 100% }
.pictures { display: grid; grid-template-columns: repeat(auto-fill, minmax(245px, 1fr)); gap: .5rem 1rem;
            margin-top: .6rem }
img { width: 100% }
svg text { font-size: 11px; fill: #57606a; text-anchor: middle }
svg .title { font-size: 13px; font-weight: 600; fill: #1f2328 } svg .end { text-anchor: end }
.key { display: flex; flex-wrap: wrap; align-items: center; gap: 0 1.2rem; font-size: .9em; margin: .6rem 0 }
@page { margin: 14mm }
@media print {
  body { font-size: 11px; margin: 0; padding: 0 }
  .scroll { overflow: visible } th, td { padding: .1rem .3rem } tr > :first-child { position: static }
  .wide { font-size: .8em } h2 { font-size: 1.4em } h3 { font-size: 1.1em }
  .pictures { grid-template-columns: repeat(4, 1fr); gap: .3rem }
  tr, svg, .row > div, .key { break-inside: avoid } h2, h3, summary, .key:has(+ .pictures) { break-after: avoid }
  details:not([open]) { display: none }
}
"""

PARTS = """\
{% macro headings() %}{% for heading in summary.HEADINGS %}<th>{{ heading }}</th>{% endfor %}{% endmacro %}
{% macro figures(score) %}{% for cell in summary.cells(score) %}<td>{{ cell }}</td>{% endfor %}{% endmacro %}
{% macro of(right, checked) %}<td>{{ "%d of %d" % (right, checked) if checked else "-" }}</td>{% endmacro %}
{% macro stroke(model) %}stroke="{{ COLOURS[model] }}" stroke-width="{{ 2.2 if model == OURS else 1.4 }}"
{%- if model != OURS %} stroke-dasharray="5 3"{% endif %}{% endmacro %}

{% macro models(scores) %}
<div class="scroll"><table>
<thead><tr><th>model</th>{{ headings() }}<th>misses</th><th>wrong class</th><th>test snapshots</th></tr></thead>
{% for model, score in scores.items() %}
<tr{% if model == OURS %} class="ours"{% endif %}><th>{{ model }}</th>{{ figures(score) }}
<td>{{ score.misses | number }}</td><td>{{ (score.errors - score.misses - score.false_alarms) | number }}</td>
<td>{{ score.snapshots | number }}</td></tr>
{% endfor %}
</table></div>
{% endmacro %}

{% macro drawn(all) %}
<div class="key">
{% for model in all | map(attribute="lines") | sum(start=[]) | map(attribute="model") | unique %}
<span><svg width="26" height="10"><path d="M0 5H22" {{ stroke(model) }}/></svg> {{ model }}</span>
{% endfor %}
</div>
<div class="pictures">
{% for chart in all %}
<svg viewBox="0 0 260 172" role="img" aria-label="{{ chart.title }} by {{ chart.across }}">
<text class="title" x="143" y="14">{{ chart.title }}</text><text x="143" y="168">{{ chart.across }}</text>
{% for y, label in chart.y_ticks %}
<path d="M{{ charts.LEFT }} {{ y }}H{{ charts.RIGHT }}" stroke="{{ '#8c959f' if loop.first else '#e6e9ec' }}"/>
<text class="end" x="{{ charts.LEFT - 5 }}" y="{{ y + 4 }}">{{ label }}</text>
{% endfor %}
{% for x, label in chart.x_ticks %}<text x="{{ x }}" y="{{ charts.BOTTOM + 15 }}">{{ label }}</text>{% endfor %}
{% for line in chart.lines %}
<polyline points="{{ line.points | map('join', ',') | join(' ') }}" fill="none" {{ stroke(line.model) }}/>
{% for x, y in line.points if line.dotted or line.points | length == 1 %}
<circle cx="{{ x }}" cy="{{ y }}" r="2.3" fill="{{ COLOURS[line.model] }}"/>
{% endfor %}
{% endfor %}
</svg>
{% endfor %}
</div>
{% endmacro %}

{% macro specimens(all) %}
<div class="pictures">
{% for one in all %}
<svg class="specimen" viewBox="0 0 260 158" role="img" aria-label="Spectrograms: {{ one.label or 'unlabelled' }}">
<text class="title" x="150" y="14">{{ one.label or "unlabelled" }}</text>
<image href="data:image/png;base64,{{ one.png }}" x="45" y="22" width="210" height="104" preserveAspectRatio="none"/>
<path d="M115 22v104M185 22v104" stroke="#fff" stroke-width="1.5"/>
<text transform="translate(10 74) rotate(-90)">{{ "offset, MHz" if one.band_hz else "frequency" }}</text>
{% for y, side in ((31, 1), (78, 0), (126, -1)) if one.band_hz %}
<text class="end" x="42" y="{{ y }}">{{ "%.3g" % (side * one.band_hz / 2e6) }}</text>
{% endfor %}
<text x="80" y="140">folded</text><text x="150" y="140">close-up</text><text x="220" y="140">whole</text>
<text x="80" y="153">1 period</text><text x="220" y="153">{{ one.duration_s | duration }}</text>
<text x="150" y="153">{{ one.close_up_s | duration if one.close_up_s }}</text>
</svg>
{% endfor %}
</div>
<div class="key"><span>{{ gallery.LOWEST_DB }}
<span style="padding: 0 2.5rem; background: linear-gradient(to right, {{ scale | join(', ') }})"></span>
{{ gallery.HIGHEST_DB }} dB over the noise floor</span><span>Time runs to the right in each view.</span></div>
{% endmacro %}

{% macro confusion(caption, score, classes) %}
{% set truths, all = axes(score, classes) %}
<div><h3>{{ caption }}</h3>
{% for answers in all | batch(10) %}
<div class="scroll"><table>
<thead><tr><th>label \\ answer</th>
{% for answer in answers %}<th><span class="upright">{{ answer }}</span></th>{% endfor %}</tr></thead>
{% for truth in truths %}
<tr><th>{{ truth }}</th>
{% for answer in answers %}{% set count = score.confusion[truth].get(answer) %}
{% if count %}<td class="{{ 'right' if is_right(truth, answer) else 'wrong' }}">{{ count }}</td>
{% else %}<td></td>{% endif %}
{% endfor %}</tr>
{% endfor %}
</table></div>
{% endfor %}
</div>
{% endmacro %}

{% macro rounds(all) %}
{% set shown = all | spaced(20) %}
<h3>Rounds{% if shown | length < all | length %}: a selection, and more in results.csv{% endif %}</h3>
<div class="scroll"><table class="narrow wide">
<thead><tr><th>round</th>{{ headings() }}<th>voted on</th><th>accepted</th><th>right</th><th>as jammed</th>
<th>jammers right</th><th>members differ</th><th>update</th></tr></thead>
{% for entry in shown %}
<tr><th>{{ entry.round }}</th>
{% if entry.score %}{{ figures(entry.score) }}{% else %}<td colspan="4"></td>{% endif %}
{% if entry.vote %}{% set vote = entry.vote %}{% set accepted = vote.accepted.values() | sum %}
<td>{{ vote.voted }}</td><td>{{ accepted }}</td>{{ of(vote.right, vote.checked) }}
<td>{{ accepted - vote.accepted.get("none", 0) }}</td>{{ of(vote.jammers_right, vote.jammers_checked) }}
<td>{{ vote.disagreement | percent }}</td>
{% else %}<td colspan="6"></td>{% endif %}
{% if entry.refused or entry.held_back %}<td class="note">{{ "left out" if entry.refused else "held back" }}</td>
{% else %}<td>{{ "used" if entry.examples else "-" }}</td>{% endif %}</tr>
{% endfor %}
</table></div>
<p>Each round's vote comes before its training, and its score after. “Right” counts where the truth is known.</p>
{% endmacro %}

{% macro listed(settings) %}
{% for key, value in settings.items() if value is not none %}
<code>{{ key }}={{ value | text }}</code>{{ ", " if not loop.last }}
{% else %}none{% endfor %}
{% endmacro %}
"""
