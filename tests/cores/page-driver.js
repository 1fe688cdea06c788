// Uses a heap's page as a reader would, and leaves what it saw in an <output> element, as base64 of JSON.
"use strict";
{
    const all = selector => Array.from(document.querySelectorAll(selector));
    const bars = () => all(".flame .frames div");
    const sessions = () => bars().find(bar => bar.textContent === "app::Session");
    const seen = {
        title: document.title,
        scripts: document.scripts.length,
        images: document.images.length,
        bars: bars().map(bar => bar.textContent),
        showsSecret: document.querySelector("main").textContent.includes("hunter2 <\/script><script>"),
    };

    const heading = all("th").filter(cell => cell.textContent === "Blocks")[1];
    for (const order of ["descending", "ascending"]) {
        heading.click();
        seen[order] = Array.from(heading.closest("table").tBodies[0].rows,
                                 row => Number(row.cells[heading.cellIndex].dataset.value));
    }

    sessions().click();
    seen.zoomedWidth = sessions().style.width;
    const search = document.querySelector(".flame input");
    search.value = "APP::sess";
    search.dispatchEvent(new Event("input"));
    seen.found = all(".found").map(bar => bar.textContent);

    document.body.appendChild(document.createElement("output")).textContent = btoa(JSON.stringify(seen));
}
