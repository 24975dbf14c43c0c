SELECT concat('table ', table, ' | about ', toString(row_count), ' rows | ', engine, ', ordered by (', sorting_key, '), partitioned by (', partition_key, ') | ', listed)
FROM (
  SELECT table, engine, sorting_key, partition_key, listed
  FROM (SELECT name AS table, engine, sorting_key, partition_key FROM system.tables WHERE database = currentDatabase()) AS t
  ANY LEFT JOIN (
    SELECT table, arrayStringConcat(groupArray(concat(name, ' ', type)), ', ') AS listed FROM system.columns WHERE database = currentDatabase() GROUP BY table
  ) AS c USING (table)
) AS described
ANY LEFT JOIN (SELECT table, sum(rows) AS row_count FROM system.parts WHERE active AND database = currentDatabase() GROUP BY table) AS p USING (table)
ORDER BY table
FORMAT TSVRaw
