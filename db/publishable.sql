-- These temporary views take the names of the tables that hold results, and show only what may be
-- published. `main.<name>` is the real table. The views of views.sql are then created again on top
-- of these, so the site and the export cannot read any other mean.
--
-- harness/store/publishing.py first fills the table `publishable (part_id, kind, category)` with the
-- groups of images whose means are allowed. The kind is 'models', 'humans' or 'triangles', and the
-- category '' is the whole part.

-- An entry is shown only if its mean over the whole part may be published.
CREATE TEMP VIEW entries AS
SELECT e.* FROM main.entries e JOIN model_versions m ON m.id = e.model_version_id
WHERE (e.part_id, iif(m.name = 'humans', 'humans', 'models'), '') IN publishable;

CREATE TEMP TABLE publishable_summaries (
    -- Without their types, SQLite would scan this table for every entry and not use its key.
    evaluation_id INTEGER, category TEXT, hides_small_intervals BOOLEAN,
    PRIMARY KEY (evaluation_id, category)
) WITHOUT ROWID;

-- This lists the categories that may be shown for each evaluation. Revision 1 of the scorer gave
-- bootstrap intervals to small held-out groups too. A bound of such an interval may be the mean of
-- only a few images, so it is hidden.
INSERT OR IGNORE INTO publishable_summaries
SELECT e.evaluation_id, g.category, p.name = 'held-out' AND v.revision = 1
FROM entries e
JOIN model_versions m ON m.id = e.model_version_id
JOIN parts p ON p.id = e.part_id
JOIN evaluations v ON v.id = e.evaluation_id
JOIN publishable g
    ON g.part_id = e.part_id AND g.kind = iif(m.name = 'humans', 'humans', 'models');

CREATE TEMP VIEW summaries AS
SELECT
    s.evaluation_id, s.category, s.protocol, s.metric, s.higher_is_better, s.mean, s.sem, s.images,
    iif(g.hides_small_intervals AND s.images < 30, NULL, s.ci_low) AS ci_low,
    iif(g.hides_small_intervals AND s.images < 30, NULL, s.ci_high) AS ci_high
FROM main.summaries s JOIN publishable_summaries g USING (evaluation_id, category);

-- On a held-out part, an edge's errors are shown only if they cover at least five bars. The mean
-- error covers only the bars on which the model found the clusters, so it needs five of those.
CREATE TEMP VIEW edge_agreements AS
SELECT
    evaluation_id, edge, bars,
    iif(shown, found_share, NULL) AS found_share,
    iif(shown AND (is_open OR round(found_share * bars) >= 5), mean_error_px, NULL) AS mean_error_px,
    iif(shown, gap_px, NULL) AS gap_px,
    iif(shown, rank_correlation, NULL) AS rank_correlation
FROM (
    SELECT
        a.*, max(p.name = 'open') AS is_open,
        max(p.name = 'open' OR a.bars >= 5 AND (p.id, 'triangles', '') IN publishable) AS shown
    FROM main.edge_agreements a
    JOIN entries e USING (evaluation_id)
    JOIN parts p ON p.id = e.part_id
    GROUP BY a.evaluation_id, a.edge
);

-- The human row's mean can be worked out from a share, so a share is shown only if that mean is.
CREATE TEMP VIEW delta_rows AS
SELECT
    pair_id, protocol, model, metric, natural_entry_id, visualization_entry_id,
    natural_mean, natural_sem, visualization_mean, visualization_sem, p, p_holm,
    glass_delta, glass_low, glass_high, percent, percent_low, percent_high,
    iif(has_natural, natural_share, NULL) AS natural_share,
    iif(has_visualization, visualization_share, NULL) AS visualization_share,
    iif(has_natural AND has_visualization, share_delta, NULL) AS share_delta
FROM main.delta_rows CROSS JOIN (
    SELECT
        id AS pair_id,
        (natural_part_id, 'humans', '') IN publishable AS has_natural,
        (visualization_part_id, 'humans', '') IN publishable AS has_visualization
    FROM delta_pairs
) USING (pair_id);
