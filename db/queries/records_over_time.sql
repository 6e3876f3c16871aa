-- List each run that set a new best NSS on the held-out part of a data set's version.
SELECT dataset, dataset_version, recorded_at, model, nss
FROM (
    SELECT *, max(nss) OVER (
        PARTITION BY dataset, dataset_version ORDER BY recorded_at, nss
        ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
    ) AS best_before
    FROM runs
    WHERE part = 'held-out' AND NOT trained_on_part AND NOT was_open
)
WHERE best_before IS NULL OR nss > best_before
ORDER BY dataset, dataset_version, recorded_at, nss;
