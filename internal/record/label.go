package record

// LabelPartial marks a trial that comes from a record which is not whole, such
// as the log of a cancelled run. Its value is a plain clause that says what is
// missing: "the Inspect run was cancelled".
const LabelPartial = "partial"

// LabelStatus is the status that another tool gave the record which a trial comes from.
const LabelStatus = "status"
