// Filters the findings, which are all in the page already.
const form = document.querySelector("#findings form");

if (form) {
  const table = document.querySelector("#findings table");
  const more = document.querySelector("#more");
  const rows = Array.from(table.tBodies[0].rows, (element) => ({ element, ...element.dataset }));
  const page = Number(table.dataset.page);
  let limit = page;

  function show() {
    const choice = Object.fromEntries(new FormData(form));
    const states = choice.state.split(" ");
    const words = choice.search.toLowerCase().split(/\s+/).filter(Boolean);
    const text = (row) => (row.text ??= `${row.group} ${row.element.textContent}`.toLowerCase());
    const matches = (row) =>
      states.includes(row.state) &&
      ["severity", "rule", "group"].every((key) => !choice[key] || choice[key] === row[key]) &&
      words.every((word) => text(row).includes(word));

    let found = 0;
    for (const row of rows) {
      const hidden = !matches(row) || ++found > limit;
      if (row.element.hidden !== hidden) row.element.hidden = hidden;
    }
    const total = `${found.toLocaleString("en")} finding${found === 1 ? "" : "s"}`;
    const shown = found > limit ? `The first ${limit.toLocaleString("en")} of ${total}` : total;
    document.querySelector("#count").textContent = found ? shown : "No finding matches.";
    more.hidden = found <= limit;
  }

  function showFromStart() {
    limit = page;
    show();
  }

  form.addEventListener("input", showFromStart);
  form.addEventListener("submit", (event) => event.preventDefault());
  // The fields are cleared only after the event.
  form.addEventListener("reset", () => setTimeout(showFromStart));
  more.addEventListener("click", () => {
    limit += 4 * page;
    show();
  });
  for (const button of document.querySelectorAll("[data-filter]")) {
    button.addEventListener("click", () => {
      form.reset();
      form.elements[button.dataset.filter].value = button.value;
      showFromStart();
      document.querySelector("#findings").scrollIntoView();
    });
  }
  show();
}
