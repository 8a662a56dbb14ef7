// A story's size, and its posts from day to day.

const compact = new Intl.NumberFormat("en", { notation: "compact" });

function dayBars(days) {
  const most = Math.max(...days.map(([, posts]) => posts));
  const told = days.map(([day, posts]) => `${day}: ${counted(posts, "post")}`);
  const bars = days.map(([, posts], index) =>
    element("span", { title: told[index], style: { height: posts ? `max(2px, ${(100 * posts) / most}%)` : 0 } }));
  return element("span", { className: "days", role: "img", ariaLabel: told.join(", ") }, ...bars);
}

function growthInWords({ since, days }) {
  if (days.length < 2) return since && `on ${since}`;
  const [[, before], [day, latest]] = days.slice(-2);
  return `${latest.toLocaleString("en")} on ${day} after ${before.toLocaleString("en")} the day before, first seen ${since}`;
}

function storySize({ posts, wordings, growth }) {
  const size = counted(posts.length, "post") + (wordings.length > 1 ? ` in ${counted(wordings.length, "wording")}` : "");
  const inAll = [
    growth.posts > posts.length && `${growth.posts.toLocaleString("en")} with other nights`,
    growth.reach && `reach ${compact.format(growth.reach)}`,
  ];
  return element("p", { className: "size" },
    element("span", {}, element("b", {}, size), ...inAll.filter(Boolean).map((fact) => ` · ${fact}`)),
    growth.days.length > 1 && dayBars(growth.days),
    element("span", { className: "muted" }, growthInWords(growth)));
}
