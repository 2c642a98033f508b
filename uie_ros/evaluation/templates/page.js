for (const figure of document.querySelectorAll(".compare")) {
  const slider = figure.querySelector("input");
  const choice = figure.querySelector("select");
  const show = () => {
    figure.style.setProperty("--split", `${slider.value}%`);
    figure.querySelectorAll(".after").forEach((picture, index) => {
      picture.hidden = index !== choice.selectedIndex;
    });
  };
  figure.addEventListener("input", show);
  show();
}
