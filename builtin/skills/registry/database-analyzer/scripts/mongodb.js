// Prints the names and types of fields, and none of their values.
for (const { name, type } of db.getCollectionInfos()) {
  if (name.startsWith("system.")) continue;
  const collection = db.getCollection(name);
  const fields = collection
    .aggregate([
      { $limit: 100 },
      { $project: { field: { $objectToArray: "$$ROOT" } } },
      { $unwind: "$field" },
      { $group: { _id: "$field.k", types: { $addToSet: { $type: "$field.v" } }, seen: { $sum: 1 } } },
      { $sort: { _id: 1 } },
    ])
    .toArray();
  const parts = [`${type} ${name}`, fields.map((f) => `${f._id} ${f.types.join("/")} (in ${f.seen})`).join(", ")];
  if (type === "collection") {
    const indexes = collection.getIndexes().map((index) => (index.unique ? "unique " : "") + JSON.stringify(index.key));
    parts.push(`about ${collection.estimatedDocumentCount({})} documents`, `indexes: ${indexes.join(", ")}`);
  }
  print(parts.join(" | "));
}
