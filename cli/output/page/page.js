// Draws the charts that charts.c describes, and sorts the tables.  Text from the page's data is only ever
// assigned to textContent.
"use strict";

function add(parent, tag, className = "", text = "") {
    const child = parent.appendChild(document.createElement(tag));
    child.className = className;
    child.textContent = text;
    return child;
}

function formatBytes(bytes) {
    const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
    let unit = 0;
    for (; bytes >= 1024 && unit < units.length - 1; unit++)
        bytes /= 1024;
    return `${bytes.toFixed(unit > 0 && bytes < 100 ? 1 : 0)} ${units[unit]}`;
}

function formatNumber(value) {
    return value.toLocaleString("en-US", { maximumSignificantDigits: value < 1000 ? 3 : 15 });
}

// `describe` takes a pointer event, and how far across the element it is, from 0 to 1.
function addTip(element, describe) {
    const tip = document.getElementById("tip");
    const gap = 14;
    element.addEventListener("pointermove", event => {
        const box = element.getBoundingClientRect();
        tip.textContent = describe(event, Math.max(0, Math.min(0.9999, (event.clientX - box.left) / box.width)));
        tip.hidden = !tip.textContent;
        tip.style.left = "0";
        tip.style.left = `${Math.min(event.clientX + gap, innerWidth - tip.offsetWidth - 2 * gap)}px`;
        tip.style.top = `${Math.min(event.clientY + gap, innerHeight - tip.offsetHeight)}px`;
    });
    element.addEventListener("pointerleave", () => tip.hidden = true);
}

function makeSortable(heading) {
    heading.addEventListener("click", () => {
        const body = heading.closest("table").tBodies[0];
        const numeric = heading.classList.contains("number");
        const before = heading.getAttribute("aria-sort");
        const descending = before ? before === "ascending" : numeric;
        for (const other of heading.parentNode.cells)
            other.removeAttribute("aria-sort");
        heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
        const compare = numeric ? (a, b) => a.dataset.value - b.dataset.value
                                : (a, b) => a.textContent.localeCompare(b.textContent, "en", { numeric: true });
        const cells = Array.from(body.rows, row => row.cells[heading.cellIndex]);
        cells.sort((a, b) => descending ? compare(b, a) : compare(a, b));
        body.append(...cells.map(cell => cell.parentNode));
    });
}

// Returns the frames, parents first, each with its place on a line as long as the root's total.
function readFrames(text) {
    const frames = [];
    for (const line of text.split("\n")) {
        const [, parent, total, name] = line.match(/^(\d+) (\d+) (.*)$/s);
        const frame = { name, total: Number(total), parent: frames[parent], children: [], start: 0, depth: 0 };
        frame.parent?.children.push(frame);
        frames.push(frame);
    }
    for (const frame of frames) {
        let start = frame.start;
        for (const child of frame.children.sort((a, b) => b.total - a.total)) {
            Object.assign(child, { start, depth: frame.depth + 1 });
            start += child.total;
        }
    }
    return frames;
}

function flameColour(name) {
    let hash = 0;
    for (const letter of name)
        hash = (hash * 31 + letter.codePointAt(0)) >>> 0;
    return `hsl(${10 + hash % 40} 85% ${68 + (hash >>> 8) % 12}%)`;
}

function drawFlameGraph(chart) {
    const rowHeight = 20, narrowest = 0.001, narrowestLabelled = 0.025;
    const frames = readFrames(chart.dataset.frames), root = frames[0];
    if (root.total === 0) {
        add(chart, "p", "", "Nothing to show.");
        return;
    }
    const format = chart.dataset.unit === "bytes" ? formatBytes : formatNumber;
    const amount = total => `${format(total)}, ${(100 * total / root.total).toFixed(1)}%`;
    const controls = add(chart, "div", "controls"), area = add(chart, "div", "frames");
    const search = Object.assign(add(controls, "input"), { type: "search", placeholder: "Search" });
    const status = add(controls, "span");
    const frameOf = new WeakMap();
    let focus = root;

    function draw() {
        const wanted = search.value.toLowerCase();
        let found = 0, depth = 0;
        area.replaceChildren();
        for (const frame of frames) {
            const matches = wanted !== "" && frame.name.toLowerCase().includes(wanted);
            frame.counted = frame.parent?.counted || matches;
            if (matches && !frame.parent?.counted)
                found += frame.total;
            const left = Math.max(0, (frame.start - focus.start) / focus.total);
            const width = Math.min(1, (frame.start + frame.total - focus.start) / focus.total) - left;
            if (width < narrowest)
                continue;
            const box = add(area, "div", matches ? "found" : "", width < narrowestLabelled ? "" : frame.name);
            Object.assign(box.style, {
                left: `${100 * left}%`,
                width: `${100 * width}%`,
                top: `${frame.depth * rowHeight}px`,
                background: flameColour(frame.name),
            });
            frameOf.set(box, frame);
            depth = Math.max(depth, frame.depth);
        }
        area.style.height = `${(depth + 1) * rowHeight}px`;
        status.textContent = wanted ? `Found: ${amount(found)}`
                                    : `${focus.name}: ${amount(focus.total)}. Click a bar to zoom to it.`;
    }

    search.addEventListener("input", draw);
    area.addEventListener("click", event => {
        focus = frameOf.get(event.target) ?? focus;
        draw();
    });
    addTip(area, event => {
        const frame = frameOf.get(event.target);
        return frame ? `${frame.name}\n${amount(frame.total)}` : "";
    });
    draw();
}

function drawTimeline(chart) {
    if (!chart.dataset.points)
        return;
    const width = 1180, height = 260, left = 76, top = 10, right = width - 10, bottom = height - 26, ticks = 4;
    const points = chart.dataset.points.split(" ").map(point => point.split(",").map(Number));
    const first = points[0][0], span = points.at(-1)[0] - first || 1;
    const peak = Math.max(1, ...points.map(point => point[1]));
    const x = value => left + (right - left) * (value - first) / span;
    const y = bytes => bottom - (bottom - top) * bytes / peak;
    const moment = value => `${formatNumber(value < 1000 ? value : Math.round(value))} ${chart.dataset.unit}`;

    function shape(parent, tag, attributes, text = "") {
        const child = parent.appendChild(document.createElementNS("http://www.w3.org/2000/svg", tag));
        for (const [name, value] of Object.entries(attributes))
            child.setAttribute(name, value);
        child.textContent = text;
        return child;
    }

    const svg = shape(chart, "svg", { viewBox: `0 0 ${width} ${height}` });
    for (let tick = 0; tick <= ticks; tick++) {
        const bytes = peak * tick / ticks, value = first + span * tick / ticks;
        const anchor = tick === 0 ? "start" : tick === ticks ? "end" : "middle";
        shape(svg, "line", { x1: left, x2: right, y1: y(bytes), y2: y(bytes) });
        shape(svg, "text", { x: left - 8, y: y(bytes) + 4, "text-anchor": "end" }, formatBytes(bytes));
        shape(svg, "text", { x: x(value), y: height - 8, "text-anchor": anchor }, moment(value));
    }
    const outline = points.map(([value, bytes]) => `${x(value)},${y(bytes)}`).join(" ");
    shape(svg, "polygon", { points: `${left},${bottom} ${outline} ${x(points.at(-1)[0])},${bottom}` });
    shape(svg, "polyline", { points: outline });
    addTip(svg, (event, across) => {
        const [value, bytes] = points.find(point => x(point[0]) >= across * width) ?? points.at(-1);
        return `${formatBytes(bytes)} at ${moment(value)}`;
    });
}

function tileLook(code) {
    const looks = {
        "!": ["#e5202d", "corrupt"],
        "?": ["#8b95a3", "missing from the input"],
        ".": ["#0000", "not resident"],
        "0": ["#e9b765", "free, but held"],
    };
    return looks[code] ?? [`hsl(214 65% ${88 - 5 * code}%)`, code === "9" ? "full" : `up to ${11 * code}% live`];
}

function drawMap(chart) {
    const { tiles, start, size } = chart.dataset;
    if (!chart.previousElementSibling?.classList.contains("map")) {
        const legend = add(chart, "ul", "legend");
        chart.prepend(legend);
        for (const [colour, meaning] of Array.from("920.?!", tileLook)) {
            const entry = add(legend, "li");
            add(entry, "i").style.background = colour;
            entry.append(meaning);
        }
    }
    const strip = add(chart, "div", "strip");
    const canvas = Object.assign(add(strip, "canvas"), { width: tiles.length, height: 1 });
    const pen = canvas.getContext("2d");
    Array.from(tiles).forEach((code, index) => {
        pen.fillStyle = tileLook(code)[0];
        pen.fillRect(index, 0, 1, 1);
        if (code === "!")
            add(strip, "i", "corrupt").style.left = `${100 * (index + 0.5) / tiles.length}%`;
    });
    addTip(canvas, (event, across) => {
        const index = Math.floor(across * tiles.length);
        const address = BigInt(start) + BigInt(index) * BigInt(size);
        return `0x${address.toString(16)}, ${formatBytes(Number(size))}: ${tileLook(tiles[index])[1]}`;
    });
}

document.querySelectorAll("th").forEach(makeSortable);
document.querySelectorAll(".flame").forEach(drawFlameGraph);
document.querySelectorAll(".timeline").forEach(drawTimeline);
document.querySelectorAll(".map").forEach(drawMap);
