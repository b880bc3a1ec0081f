// The page that a link opens.

import { postOnce } from "./server.js";

const find = (selector) => document.querySelector(selector);

find("input")?.addEventListener("input", ({ target }) => {
    find(".sliding").style.cssText = `--split: ${target.value}%; animation: none`;
});

find("button")?.addEventListener("click", async ({ currentTarget: { dataset } }) => {
    const { deleted, said } = (await postOnce(dataset.address, { key: dataset.key })) ?? {};
    find("[role=status]").textContent = said ?? "The server did not answer, so the link is still there.";
    if (deleted) for (const each of document.querySelectorAll("article")) each.remove();
});
