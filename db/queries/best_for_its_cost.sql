-- Find the models that no other beats in both speed and overall share, on the same device and the
-- same kind of data.
WITH costs AS (
    SELECT model, device, share, sum(seconds) / sum(seconds / seconds_per_image) AS seconds_per_image, kind
    FROM overall JOIN runs USING (model, part)
    WHERE part = 'held-out' AND domain = 'all' AND protocol = 'mit' AND metric = 'nss'
      AND rank IS NOT NULL AND is_current AND seconds IS NOT NULL
    GROUP BY kind, model, device
)
SELECT * FROM costs c
WHERE NOT EXISTS (
    SELECT 1 FROM costs
    WHERE kind = c.kind AND device = c.device
      AND share > c.share AND seconds_per_image <= c.seconds_per_image
)
ORDER BY kind, device, seconds_per_image;
