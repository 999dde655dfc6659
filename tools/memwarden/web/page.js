// The page works without this. It uses the browser's storage, which unlike a cookie is kept apart by port.
"use strict";

const prefix = location.pathname.match(/^\/s-[\w-]+/)?.[0] ?? "";
const path = location.pathname.slice(prefix.length);

// The sign-in holds only below a secret path, so an address that was typed or bookmarked is sent on to there.
function followTheSignIn() {
  const known = localStorage.getItem("prefix");
  if (prefix && document.querySelector("nav")) {
    localStorage.setItem("prefix", prefix);
  } else if (known && known !== prefix && !document.querySelector("nav")) {
    location.replace(known + path + location.search + location.hash);
  }
}

// The answers to a review outlast a reload, and a restart. Only the names of fields and their values are kept.
function keepAnswers(form) {
  const key = `answers ${path}`;
  const inputs = [...form.querySelectorAll("input[type=radio], input[type=checkbox]")];
  const nameOf = (input) => `${input.name}=${input.value}`;
  const saved = JSON.parse(localStorage.getItem(key) ?? "{}");
  for (const input of inputs) {
    input.checked = saved[nameOf(input)] ?? input.checked;
  }
  form.addEventListener("change", () => {
    for (const input of inputs.filter((each) => each.name !== "statements")) { // those are numbered anew
      saved[nameOf(input)] = input.checked;
    }
    localStorage.setItem(key, JSON.stringify(saved));
  });
}

function dropAnswers() {
  for (const key of Object.keys(localStorage).filter((each) => each.startsWith("answers "))) {
    localStorage.removeItem(key);
  }
}

followTheSignIn();
if (path === "/result") {
  dropAnswers();
}
const review = document.querySelector("form .review");
if (review) {
  keepAnswers(review);
}
