-- A payment is read at its own provider, and at each other method that has paid out against it.
ALTER TABLE ledger.due_reads DROP CONSTRAINT due_reads_pkey, ADD PRIMARY KEY (order_id, payment, provider);
