import { h } from "../dom.js";
import * as parts from "../parts.js";
import { get, post } from "../server.js";
import { tr } from "../words.js";

const { badge, card, facts, output, tone } = parts;

const stateOf = (task) => (task.readiness === "blocked" ? "blocked" : task.status);

async function load(place) {
  const board = await get("tasks", { lead: place.id, limit: place.limit });
  // Edits made by hand leave no row. What this finds comes back as a push.
  if (board.lead) place.looked ??= post(`sessions/${board.lead}/look`).catch(() => {});
  return board;
}

// Each task goes one layer after the last that it waits for, and as near as it can to those.
function layers(tasks) {
  const depths = new Map();
  const byId = new Map(tasks.map((it) => [it.id, it]));
  const needs = (task) => task.after.filter((id) => byId.has(id));
  const depth = (task) =>
    depths.get(task) ??
    depths.set(task, Math.max(-1, ...needs(task).map((id) => depth(byId.get(id)))) + 1).get(task);
  const found = Object.values(Object.groupBy(tasks, depth));
  const places = new Map();
  found.forEach((layer, along) => {
    const pull = (task) =>
      needs(task).reduce((sum, id, _, all) => sum + places.get(id).across / all.length, 0);
    layer.sort((one, other) => pull(one) - pull(other));
    layer.forEach(({ id }, at) => places.set(id, { along, across: at - (layer.length - 1) / 2 }));
  });
  return {
    places,
    needs,
    byId,
    length: found.length,
    breadth: Math.max(...found.map((it) => it.length)),
  };
}

// Left to right, or downwards on a narrow screen.
function graph(tasks, place) {
  const { places, needs, byId, length, breadth } = layers(tasks);
  const down = matchMedia("(max-width: 760px)").matches;
  const [width, height] = down ? [104, 58] : [176, 62];
  const [xStep, yStep] = down ? [width + 8, height + 30] : [width + 52, height + 16];
  const turned = (along, across) => (down ? [across, along] : [along, across]);
  const corner = (id) => {
    const [x, y] = turned(places.get(id).along, places.get(id).across + (breadth - 1) / 2);
    return [x * xStep, y * yStep];
  };
  const edge = (from, task) => {
    const [[a, b], [c, d]] = [corner(from), corner(task.id)];
    const [x1, y1, x2, y2] = down
      ? [a + width / 2, b + height, c + width / 2, d]
      : [a + width, b + height / 2, c, d + height / 2];
    const [x, y] = [(x1 + x2) / 2, (y1 + y2) / 2];
    const bend = down ? [x1, y, x2, y] : [x, y1, x, y2];
    const isMet = byId.get(from).status === "done";
    return h("path", { d: `M${x1} ${y1}C${bend} ${x2} ${y2}`, class: isMet && "met" });
  };
  const node = (task) => {
    const [left, top] = corner(task.id);
    const style = `left: ${left}px; top: ${top}px; width: ${width}px; height: ${height}px`;
    const onclick = () => {
      place.opened.add(task.id);
      place.redraw();
      const row = document.getElementById(`fold-${task.id}`);
      row.firstChild.focus({ preventScroll: true });
      row.scrollIntoView({ block: "nearest" });
    };
    const props = { key: task.id, class: tone(stateOf(task)), title: task.reason, style, onclick };
    return h("button.node", props, h("b.clipped", task.title), badge(stateOf(task)));
  };
  const [columns, rows] = turned(length - 1, breadth - 1);
  const style = `width: ${columns * xStep + width}px; height: ${rows * yStep + height}px`;
  const edges = tasks.map((task) => needs(task).map((from) => edge(from, task)));
  return h(".card.graph", h("div", { style }, h("svg", edges), tasks.map(node)));
}

function evidence({ check, evidence }) {
  if (!evidence) return check && h("p", badge("not run"), " ", h("code", check));
  const verdict =
    evidence.outcome !== "exit code 0" ? "failed" : evidence.stale ? "stale" : "passed";
  return [
    facts(badge(verdict), evidence.outcome, parts.time(evidence.at)),
    output(`$ ${evidence.command}\n${evidence.output}`),
  ];
}

function row(task, tasks, place) {
  const heading = [
    h(".grows", h("b", task.title), h("p.reason.clamped", parts.spans(task.reason))),
    badge(stateOf(task)),
  ];
  const after = task.after.map((id) => tasks.find((it) => it.id === id)?.title ?? `#${id}`);
  return parts.fold(place, task.id, heading, () => [
    facts(
      `#${task.id}`,
      task.role,
      task.label,
      after.length > 0 && tr("After {tasks}", { tasks: after.join(", ") }),
      task.worker && parts.sessionLink(task.worker, tr("Its worker's timeline")),
    ),
    task.report && [h("h3", tr("Report")), h("p.report", task.report)],
    task.check && [h("h3", tr("Check")), evidence(task)],
  ]);
}

function draw({ lead, leads, tasks, more }, place) {
  const onchange = ({ target }) => (location.hash = `#/tasks/${target.value}`);
  const options = leads.map((it) => h("option", { key: it.id, value: it.id }, parts.nameOf(it)));
  return parts.page(
    tr("Tasks"),
    lead && h("select", { value: lead, onchange, "aria-label": tr("Session") }, options),
    tasks.length
      ? [graph(tasks, place), card(tasks.map((it) => row(it, tasks, place))), place.more(more)]
      : parts.empty("graph", tr("When Athlete delegates work, its plan is drawn here.")),
  );
}

export default {
  name: "tasks",
  title: tr("Tasks"),
  icon: "graph",
  load,
  draw,
};
