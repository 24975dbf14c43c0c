BEGIN READ ONLY;
SET LOCAL statement_timeout = '60s';
SELECT concat_ws(' | ',
  format('%s %I.%I', CASE WHEN c.relkind IN ('v', 'm') THEN 'view' ELSE 'table' END, n.nspname, c.relname),
  CASE WHEN c.relkind <> 'v' AND c.reltuples >= 0 THEN format('about %s rows', c.reltuples::bigint) END,
  obj_description(c.oid, 'pg_class'),
  (SELECT string_agg(concat_ws(' ', quote_ident(attname), format_type(atttypid, atttypmod), CASE WHEN attnotnull THEN 'not null' END,
      '(' || col_description(c.oid, attnum) || ')'), ', ' ORDER BY attnum)
    FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped),
  (SELECT string_agg(pg_get_constraintdef(oid), ', ' ORDER BY contype DESC, conname) FROM pg_constraint WHERE conrelid = c.oid AND contype IN ('p', 'u', 'f', 'c')),
  (SELECT 'indexes: ' || string_agg(CASE WHEN indisunique THEN 'unique ' ELSE '' END || split_part(pg_get_indexdef(indexrelid), ' USING ', 2), ', ')
    FROM pg_index WHERE indrelid = c.oid AND NOT indisprimary))
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition AND n.nspname !~ '^(pg_|information_schema$)'
ORDER BY n.nspname, c.relname;
COMMIT;
