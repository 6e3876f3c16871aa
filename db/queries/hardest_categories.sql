-- Order the categories by how far the best model's NSS lies below that of the human row.
SELECT dataset, part, category, max(m.mean) AS best_nss, m.model AS best_model, h.mean AS human_nss
FROM category_scores m
JOIN category_scores h USING (dataset, part, category, protocol, metric)
WHERE protocol = 'mit' AND metric = 'nss' AND h.model = 'humans'
  AND m.origin != 'reference' AND NOT m.trained_on_part
GROUP BY dataset, part, category
ORDER BY human_nss - best_nss DESC;
