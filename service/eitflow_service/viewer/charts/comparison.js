import { createElement, findElement, setText } from "../dom.js";
import { formatArea, formatCount, formatNumber, formatPercent, formatRange } from "../format.js";

const METHOD_LABELS = { imh: "Independence sampler", pcn: "pCN chains", hmc: "Hamiltonian chains", rwmh: "Random walk", dram: "DRAM" };

/** Renders the flow's and the refined area, and the MCMC diagnostics. */
export function renderComparison(flowResult, { area, refinement, timing_ms }) {
  const { method, converged, acceptance, ess, forward_solves, tv_bounds } = refinement;
  const rows = {
    "Flow area": formatArea(flowResult.area),
    "Refined area": formatArea(area),
    "Method": METHOD_LABELS[method] ?? method,
    "Flow acceptance rate": formatPercent(acceptance),
    "Effective sample size": ess.toFixed(0),
    "Total variation": formatRange({ low: tv_bounds[0], high: tv_bounds[1] }, (bound) => bound.toFixed(2)),
    "Cost": `${formatCount(forward_solves, "solve")}, ${formatNumber(timing_ms.refinement / 1000, 2)} s`,
  };
  setText("#comparison .convergence", converged ? "Converged" : "Not converged");
  findElement("#comparison .convergence").classList.toggle("warning", !converged);
  const entries = Object.entries(rows).flatMap(([name, value]) => [
    createElement("dt", name),
    createElement("dd", value),
  ]);
  findElement("#comparison dl").replaceChildren(...entries);
}
