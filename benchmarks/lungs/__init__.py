"""Every figure and plot of docs/lungs.md."""
