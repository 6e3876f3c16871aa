-- Which models come nearest to the error with which people read a bar against its ruler.
SELECT dataset, model, found_share, gap_px, rank_correlation
FROM triangle_errors
WHERE part = 'held-out' AND edge = 'ruler'
ORDER BY dataset, gap_px;
