-- Made by `python -m tests.support.sqlite_schema`.
CREATE TABLE contextgate_approvals (
	id TEXT NOT NULL,
	binding TEXT NOT NULL,
	answer TEXT NOT NULL,
	tool TEXT NOT NULL,
	"key" TEXT,
	arguments TEXT NOT NULL,
	rule TEXT NOT NULL,
	task_id TEXT,
	run_id TEXT,
	requested_at DOUBLE NOT NULL,
	decided_by TEXT,
	reason TEXT,
	expires_at DOUBLE, tenant TEXT, deadline DOUBLE,
	PRIMARY KEY (id)
);
CREATE TABLE contextgate_jobs (
	seq INTEGER NOT NULL,
	name_digest BLOB NOT NULL,
	stamp BIGINT NOT NULL,
	created_at DOUBLE NOT NULL,
	updated_at DOUBLE NOT NULL,
	name TEXT NOT NULL,
	tenant TEXT,
	id TEXT NOT NULL,
	state TEXT NOT NULL,
	reason TEXT,
	entries BIGINT NOT NULL,
	task_id TEXT,
	run_id TEXT,
	holder TEXT,
	PRIMARY KEY (seq)
);
CREATE TABLE contextgate_ledger (
	seq INTEGER NOT NULL,
	key_digest BLOB NOT NULL,
	stamp BIGINT NOT NULL,
	created_at DOUBLE NOT NULL,
	updated_at DOUBLE NOT NULL,
	state TEXT NOT NULL,
	landed BOOLEAN NOT NULL,
	held_lock BLOB,
	"key" TEXT NOT NULL,
	lock TEXT,
	task_id TEXT,
	run_id TEXT,
	fingerprint TEXT,
	history TEXT NOT NULL,
	args TEXT,
	result TEXT, tenant TEXT, job_id TEXT, inputs TEXT,
	PRIMARY KEY (seq)
);
CREATE TABLE contextgate_log (
	seq INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	id TEXT NOT NULL,
	kind TEXT NOT NULL,
	at DOUBLE NOT NULL,
	task_id TEXT,
	run_id TEXT,
	outcome TEXT NOT NULL,
	summary TEXT NOT NULL,
	body TEXT NOT NULL
, tenant TEXT);
CREATE TABLE contextgate_log_subjects (
	seq BIGINT NOT NULL,
	subject TEXT NOT NULL,
	PRIMARY KEY (seq, subject)
)
 WITHOUT ROWID

;
CREATE TABLE contextgate_notices (
	id TEXT NOT NULL,
	watch TEXT NOT NULL,
	kind TEXT NOT NULL,
	tenant TEXT,
	name TEXT NOT NULL,
	told TEXT NOT NULL,
	claimed_until DOUBLE NOT NULL,
	PRIMARY KEY (id)
);
CREATE TABLE contextgate_open_runs (
	seq BIGINT NOT NULL,
	run_id TEXT NOT NULL,
	PRIMARY KEY (seq)
);
CREATE TABLE contextgate_runs (
	id TEXT NOT NULL,
	task_id TEXT NOT NULL,
	role TEXT,
	parent_id TEXT,
	active_at DOUBLE NOT NULL,
	turns BIGINT NOT NULL,
	calls BIGINT NOT NULL,
	tokens BIGINT NOT NULL,
	cached_tokens BIGINT NOT NULL,
	cost DOUBLE NOT NULL,
	errors TEXT NOT NULL,
	context TEXT NOT NULL, tenant TEXT,
	PRIMARY KEY (id)
);
CREATE TABLE contextgate_version (
	version_num VARCHAR(32) NOT NULL,
	CONSTRAINT contextgate_version_pkc PRIMARY KEY (version_num)
);
CREATE INDEX contextgate_approvals_by_binding ON contextgate_approvals (binding);
CREATE INDEX contextgate_approvals_by_expires_at ON contextgate_approvals (expires_at);
CREATE INDEX contextgate_approvals_by_requested_at ON contextgate_approvals (requested_at);
CREATE INDEX contextgate_approvals_by_tenant ON contextgate_approvals (tenant, requested_at) WHERE tenant IS NOT NULL;
CREATE UNIQUE INDEX contextgate_jobs_by_name ON contextgate_jobs (name_digest);
CREATE INDEX contextgate_jobs_by_state ON contextgate_jobs (state, seq);
CREATE INDEX contextgate_jobs_by_tenant ON contextgate_jobs (tenant, seq) WHERE tenant IS NOT NULL;
CREATE UNIQUE INDEX contextgate_ledger_by_held_lock ON contextgate_ledger (held_lock) WHERE held_lock IS NOT NULL;
CREATE INDEX contextgate_ledger_by_job_id ON contextgate_ledger (job_id, seq) WHERE job_id IS NOT NULL;
CREATE UNIQUE INDEX contextgate_ledger_by_key ON contextgate_ledger (key_digest);
CREATE INDEX contextgate_ledger_by_run_id ON contextgate_ledger (run_id, seq) WHERE run_id IS NOT NULL;
CREATE INDEX contextgate_ledger_by_state ON contextgate_ledger (state, seq) WHERE state <> 'done';
CREATE INDEX contextgate_ledger_by_task_id ON contextgate_ledger (task_id, seq) WHERE task_id IS NOT NULL;
CREATE INDEX contextgate_ledger_by_tenant ON contextgate_ledger (tenant, seq) WHERE tenant IS NOT NULL;
CREATE INDEX contextgate_log_by_at ON contextgate_log (at, seq);
CREATE UNIQUE INDEX contextgate_log_by_id ON contextgate_log (id);
CREATE INDEX contextgate_log_by_kind ON contextgate_log (kind, seq);
CREATE INDEX contextgate_log_by_outcome ON contextgate_log (outcome, seq);
CREATE INDEX contextgate_log_by_run_id ON contextgate_log (run_id, seq);
CREATE INDEX contextgate_log_by_subject ON contextgate_log_subjects (subject, seq);
CREATE INDEX contextgate_log_by_task_id ON contextgate_log (task_id, seq);
CREATE INDEX contextgate_log_by_tenant ON contextgate_log (tenant, seq) WHERE tenant IS NOT NULL;
CREATE INDEX contextgate_log_in_doubt ON contextgate_log (run_id, outcome) WHERE outcome = 'in_doubt';
CREATE INDEX contextgate_notices_by_watch ON contextgate_notices (watch);
CREATE INDEX contextgate_open_runs_by_run_id ON contextgate_open_runs (run_id);
CREATE INDEX contextgate_runs_by_active_at ON contextgate_runs (active_at);
INSERT INTO contextgate_version VALUES ('0004');
