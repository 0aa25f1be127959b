// The second half of a double click would land on the next page, and answer a question that was not read.
"use strict";

document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("form[method=post] button")) event.preventDefault();
});
