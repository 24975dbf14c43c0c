SELECT t.type || ' ' || t.name
  || ' | ' || (SELECT group_concat(trim(name || ' ' || type) || iif("notnull", ' not null', '') || iif(pk, ' primary key', ''), ', ') FROM pragma_table_info(t.name))
  || coalesce(' | ' || (SELECT group_concat("from" || ' references ' || "table" || coalesce('(' || "to" || ')', ''), ', ') FROM pragma_foreign_key_list(t.name)), '')
  || coalesce(' | indexes: ' || (
    SELECT group_concat(iif(i."unique", 'unique (', '(') || (SELECT group_concat(coalesce(name, 'an expression'), ', ') FROM pragma_index_info(i.name)) || ')', ', ')
    FROM pragma_index_list(t.name) i WHERE i.origin <> 'pk'), '')
FROM sqlite_master t
WHERE t.type IN ('table', 'view') AND t.name NOT GLOB 'sqlite_*'
ORDER BY t.name;
