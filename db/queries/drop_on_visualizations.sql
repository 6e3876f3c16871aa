-- How each model's CC changes from scenes to visualizations: raw, and against the sets' difficulty.
SELECT model, natural_dataset, visualization_dataset, percent, glass_delta, p_holm, share_delta
FROM deltas
WHERE part = 'held-out' AND protocol = 'mit' AND metric = 'cc' AND origin != 'reference'
ORDER BY percent;
