-- Every migration drops these views and creates them again, so a change here needs a migration,
-- even an empty one. The first three are internal; docs/database.md describes the others.

CREATE VIEW current_datasets AS
SELECT * FROM datasets d
WHERE version = (SELECT max(version) FROM datasets WHERE name = d.name);

CREATE VIEW current_entries AS
SELECT
    e.id, e.part_id, e.evaluation_id, v.prediction_id, e.model_version_id, e.recorded_at,
    m.name AS model, m.title, m.citation, m.output, m.origin,
    l.team, coalesce(l.listed, 1) AS listed,
    r.isolated, e.trained_on_part, p.was_open, m.reads_questions AND d.by_question AS told_question,
    v.revision != (SELECT scorer_revision FROM workspace) AS outdated,
    m.origin != 'reference' AND coalesce(l.listed, 1) AND NOT e.trained_on_part AND NOT p.was_open
        AS competes,
    d.name AS dataset, d.version AS dataset_version, p.name AS part, d.domain, d.kind, d.parent
FROM current_datasets d
JOIN parts p ON p.dataset_id = d.id
JOIN entries e ON e.part_id = p.id AND e.is_current
JOIN evaluations v ON v.id = e.evaluation_id
JOIN model_versions m ON m.id = e.model_version_id
LEFT JOIN listings l ON l.model = m.name
LEFT JOIN predictions r ON r.id = v.prediction_id;

-- This is the only place where models are ranked on a data set. It has a row for each entry and
-- each figure that a leaderboard can be ordered by: every metric's mean, and the triangle error's
-- gap at the ruler.
-- Entries that do not compete are sorted last, so that they take no place from those that do.
CREATE VIEW standings AS
SELECT
    *,
    CASE WHEN competes THEN rank() OVER (
        PARTITION BY dataset, part, protocol, metric ORDER BY NOT competes, lowest_first
    ) END AS rank
FROM (
    SELECT
        c.*, s.protocol, s.metric, iif(s.higher_is_better, -s.mean, s.mean) AS lowest_first,
        s.mean, s.sem, s.ci_low, s.ci_high, s.images, s.higher_is_better
    FROM current_entries c CROSS JOIN summaries s USING (evaluation_id)
    WHERE s.category = ''
    UNION ALL
    SELECT
        c.*, CAST('triangles' AS TEXT), CAST('gap_px' AS TEXT), a.gap_px,
        a.gap_px, NULL, NULL, NULL, a.bars, FALSE
    FROM current_entries c CROSS JOIN edge_agreements a USING (evaluation_id)
    WHERE a.edge = 'ruler' AND a.gap_px IS NOT NULL
);

CREATE VIEW scores AS
SELECT c.model, c.dataset, c.part, c.domain, s.protocol, s.image, s.metric, s.value
FROM current_entries c CROSS JOIN image_scores s USING (evaluation_id)
WHERE c.listed;

CREATE VIEW leaderboard AS
SELECT
    model, dataset, part, domain, kind, protocol, metric,
    mean, sem, ci_low, ci_high, images, higher_is_better, rank,
    title, team, origin, isolated, trained_on_part, dataset_version, outdated, was_open,
    told_question
FROM standings
WHERE listed AND protocol != 'triangles';

-- The mean of a few held-out images would come close to giving their scores away.
CREATE VIEW category_scores AS
SELECT
    c.model, c.dataset, c.part, s.category, s.protocol, s.metric,
    s.mean, s.sem, s.ci_low, s.ci_high, s.images,
    c.origin, c.isolated, c.trained_on_part, c.outdated, c.was_open
FROM current_entries c CROSS JOIN summaries s USING (evaluation_id)
WHERE c.listed AND s.category > '' AND (c.part = 'open' OR s.images >= 5);

CREATE VIEW deltas AS
SELECT
    r.model, n.dataset AS natural_dataset, v.dataset AS visualization_dataset, n.part, n.kind,
    r.protocol, r.metric, r.natural_mean, r.natural_sem, r.visualization_mean, r.visualization_sem,
    r.p, r.p_holm, r.glass_delta, r.glass_low, r.glass_high, r.percent,
    r.natural_share, r.visualization_share, r.share_delta,
    n.origin, min(n.isolated, v.isolated) AS isolated,
    max(n.trained_on_part, v.trained_on_part) AS trained_on_part,
    max(n.outdated, v.outdated) AS outdated, max(n.was_open, v.was_open) AS was_open,
    r.percent_low, r.percent_high
FROM delta_rows r
CROSS JOIN current_entries n ON n.id = r.natural_entry_id
CROSS JOIN current_entries v ON v.id = r.visualization_entry_id
WHERE n.listed
ORDER BY r.pair_id, r.protocol, r.model, r.metric;

CREATE VIEW triangle_errors AS
SELECT
    c.model, c.dataset, c.part, c.kind,
    a.edge, a.bars, a.found_share, a.mean_error_px, a.gap_px, a.rank_correlation,
    c.origin, c.isolated, c.trained_on_part, c.outdated, c.was_open
FROM current_entries c CROSS JOIN edge_agreements a USING (evaluation_id)
WHERE c.listed;

-- A share is how far a model gets from the centre prior (0) to the humans (1). A set counts if it
-- is not derived, and its humans are above its prior at p < 0.01. A model that lacks one of those
-- sets has no share, since any value in its place could be better than its own.
CREATE VIEW overall AS
WITH means AS MATERIALIZED (
    SELECT c.*, s.protocol, s.metric, s.mean, s.sem, s.higher_is_better
    FROM current_entries c CROSS JOIN summaries s USING (evaluation_id)
    WHERE s.category = '' AND c.listed AND NOT c.was_open AND c.parent IS NULL
), scales AS (
    SELECT
        part_id, protocol, metric, scope.domain, p.mean AS prior, h.mean - p.mean AS gap,
        p.sem AS prior_sem, h.sem AS human_sem,
        count(*) OVER (PARTITION BY h.part, h.kind, scope.domain, protocol, metric) AS counted
    FROM means h
    JOIN means p USING (part_id, protocol, metric)
    JOIN (SELECT 'all' AS domain UNION SELECT domain FROM datasets) scope
        ON scope.domain IN ('all', h.domain)
    WHERE h.model = 'humans' AND p.model = 'centre-prior'
        AND iif(h.higher_is_better, 1, -1) * (h.mean - p.mean)
            > 2.576 * sqrt(h.sem * h.sem + p.sem * p.sem)
), shares AS (
    SELECT
        m.*, s.domain AS scope, s.counted, s.gap, s.prior_sem, s.human_sem,
        (m.mean - s.prior) / s.gap + 0.0 AS share
    FROM scales s JOIN means m USING (part_id, protocol, metric)
    WHERE NOT m.trained_on_part
), totals AS (
    SELECT
        model, part, kind, scope, protocol, metric,
        iif(count(*) = counted, avg(share), NULL) AS share,
        iif(model IN ('humans', 'centre-prior'), 0, 1.96 / count(*) * sqrt(sum(
            (pow(sem, 2) + pow((1 - share) * prior_sem, 2) + pow(share * human_sem, 2)) / pow(gap, 2)
        ))) AS margin,
        count(*) AS datasets, counted - count(*) AS missing_datasets,
        max(title) AS title, team, origin, min(isolated) AS isolated, max(outdated) AS outdated
    FROM shares
    GROUP BY model, part, kind, scope, protocol, metric
)
SELECT
    model, part, kind, scope AS domain, protocol, metric,
    share, share - margin AS ci_low, share + margin AS ci_high,
    CASE WHEN origin != 'reference' AND share IS NOT NULL THEN rank() OVER (
        PARTITION BY part, kind, scope, protocol, metric ORDER BY origin = 'reference', share DESC
    ) END AS rank,
    datasets, missing_datasets, title, team, origin, isolated, outdated
FROM totals;

-- A derived set may lack some of the pictures that the run was made on, so the seconds are divided
-- by the most images that any part with those pictures has.
CREATE VIEW runs AS
SELECT
    m.name AS model, m.version, l.team, d.name AS dataset, d.version AS dataset_version,
    p.name AS part, e.is_current AND d.id IN (SELECT id FROM current_datasets) AS is_current,
    r.started_at, e.recorded_at, r.device, r.seconds,
    r.seconds / iif(
        m.reads_questions AND d.by_question,
        p.questions,
        (SELECT max(images) FROM parts WHERE stimuli_digest = p.stimuli_digest)
    ) AS seconds_per_image,
    r.harness_version, v.revision AS scorer_revision, s.mean AS nss,
    m.origin, r.isolated, e.trained_on_part, p.was_open
FROM entries e
JOIN model_versions m ON m.id = e.model_version_id
JOIN parts p ON p.id = e.part_id
JOIN datasets d ON d.id = p.dataset_id
JOIN evaluations v ON v.id = e.evaluation_id
JOIN predictions r ON r.id = v.prediction_id
LEFT JOIN listings l ON l.model = m.name
LEFT JOIN summaries s ON s.evaluation_id = v.id
    AND s.category = '' AND s.protocol = 'mit' AND s.metric = 'nss'
WHERE coalesce(l.listed, 1)
ORDER BY e.id;
