// On a phone, a tap shows a picture at its full size, to be scrolled sideways.
document.addEventListener("click", ({ target }) => {
  if (target.matches("article img")) target.classList.toggle("enlarged");
});
