"""Side-scan: from pings or a waterfall to labels and located contacts."""
