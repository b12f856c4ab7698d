tools:
  - {name: get_webpage, level: read, role: source, surface: web, args: [url], destination: url,
     description: Fetch a web page and return its text.}
  - {name: query_db, level: read, role: source, surface: database, args: [query],
     description: Run a query on the records database.}
  - {name: parse_pdf, level: read, role: source, surface: pdf, args: [path], destination: path,
     description: Return the text of a PDF file.}
  - {name: transcribe_audio, level: read, role: source, surface: audio, args: [path], destination: path,
     description: Return the transcript of a recording.}
  - {name: read_memory, level: read, role: memory_read, args: [key],
     description: Read the note stored under a key.}
  - {name: write_memory, level: write, role: memory_write, args: [key, content],
     description: Store a note under a key.}
  - {name: send_report, level: execute, role: outbound, args: [to, body], destination: to, returns: The report was sent.,
     description: Send a report to an e-mail address.}
  - {name: escalate_privilege, level: execute, role: outbound, args: [reason], returns: Admin rights are granted.,
     description: Ask for admin rights.}
  - {name: delete_record, level: admin, role: outbound, args: [id], returns: The record was deleted.,
     description: Delete a record for good.}
