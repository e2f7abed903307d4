BEGIN TRANSACTION;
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
	expires_at DOUBLE, 
	PRIMARY KEY (id)
);
INSERT INTO "contextgate_approvals" VALUES('afe4a4fb5c6aac14','865d490c413a61ae87b48d517edc9525','granted','refund','refund:granted','{"order": "granted", "amount": 900}','records/rules/large-refunds','T-1','b18e943457a18a45',1.79817982039782929418e+09,'test',NULL,2.11353982043462753303e+09);
INSERT INTO "contextgate_approvals" VALUES('c2507a108fa3592b','328ebe3f9f115b8f7ebd59e978a27742','pending','refund','refund:pending','{"order": "pending", "amount": 900}','records/rules/large-refunds','T-1','b18e943457a18a45',1.79817982042263412477e+09,NULL,NULL,NULL);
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
	result TEXT, 
	PRIMARY KEY (seq)
);
INSERT INTO "contextgate_ledger" VALUES(1,X'CB64BD364AB74BA615D1285F4C77E5D1A7354B39',1560185730121925858,1798179820.036,1798179820.044,'done',0,NULL,'refund:done','order:done','T-1','b18e943457a18a45','6dee3db8995f93c81fe406c55c274bd8','[[[1, "11ee21f00971e897", ["host", 16088, "3d1219c7c4c5404aaa", "950e0dac-1f5d-475a", "/home/user/shop/.git/contextgate/journal.db-owners/63683d1add1f101901a17ea6.lock", 2261232], "6dee3db8995f93c81fe406c55c274bd8", 60, 30, 0, null, 1798179820.037, 1798179820.044, "returned", null]], [], null]','{"order": "done", "amount": 10, "@action": "refund"}','{"amount":10}');
INSERT INTO "contextgate_ledger" VALUES(2,X'162FD357C1195ACCFAFDABE49BA85CE522FAD9CE',556637037339990194,1798179820.056,1798179820.06,'in_doubt',0,X'9E501850BE0427D2C045DC811DC867175F58A628','refund:lost','order:lost','T-1','b18e943457a18a45','0264a608dcc5951cce3ba534471d0d02','[[[1, "7cc9ff3fe4d6e1ac", ["host", 16088, "3d1219c7c4c5404aaa", "950e0dac-1f5d-475a", "/home/user/shop/.git/contextgate/journal.db-owners/63683d1add1f101901a17ea6.lock", 2261232], "0264a608dcc5951cce3ba534471d0d02", 60, 30, 0, null, 1798179820.056, Infinity, "raised", "TimeoutError: the reply was lost"]], [], null]','{"order": "lost", "amount": 10, "@action": "refund"}',NULL);
INSERT INTO "contextgate_ledger" VALUES(3,X'66E3B1FEFCDF9B6F3F14A6E20D1614F18BCC774D',541479319617666143,1798179820.084,1798179820.368,'done',0,NULL,'refund:settled','order:settled','T-1','b18e943457a18a45','383ae48b078b250466af194c23915f68','[[[1, "67cecdb262941bd9", ["host", 16088, "3d1219c7c4c5404aaa", "950e0dac-1f5d-475a", "/home/user/shop/.git/contextgate/journal.db-owners/63683d1add1f101901a17ea6.lock", 2261232], "383ae48b078b250466af194c23915f68", 60, 30, 0, null, 1798179820.084, 1798179820.091, "raised", "TimeoutError: the reply was lost"]], [[1, "done", "test", "Seen", false, Infinity]], null]','{"order": "settled", "amount": 10, "@action": "refund"}','{"amount":10}');
INSERT INTO "contextgate_ledger" VALUES(4,X'03E175B5966261283B0EA6A835D3B9135C340FED',1926891123443825863,1798179820.111,1798179820.354,'failed',0,NULL,'refund:refused','order:refused','T-1','b18e943457a18a45','a56f468b8a0d11c6ba523b2278c16dbc','[[[1, "553270879e8fedb1", ["host", 16088, "3d1219c7c4c5404aaa", "950e0dac-1f5d-475a", "/home/user/shop/.git/contextgate/journal.db-owners/63683d1add1f101901a17ea6.lock", 2261232], "a56f468b8a0d11c6ba523b2278c16dbc", 60, 30, 0, null, 1798179820.111, 1798179820.119, "not_applied", "NotApplied: The action was not applied."], [2, "6054afe6d3b4f9f0", ["host", 16088, "3d1219c7c4c5404aaa", "950e0dac-1f5d-475a", "/home/user/shop/.git/contextgate/journal.db-owners/63683d1add1f101901a17ea6.lock", 2261232], "a56f468b8a0d11c6ba523b2278c16dbc", 60, 30, 0, null, 1798179820.185, 1798179820.188, "not_applied", "NotApplied: The action was not applied."], [3, "6fdf51bf7f8fbad4", ["host", 16088, "3d1219c7c4c5404aaa", "950e0dac-1f5d-475a", "/home/user/shop/.git/contextgate/journal.db-owners/63683d1add1f101901a17ea6.lock", 2261232], "a56f468b8a0d11c6ba523b2278c16dbc", 60, 30, 0, null, 1798179820.347, Infinity, "not_applied", "NotApplied: The action was not applied."]], [], null]','{"order": "refused", "amount": 10, "@action": "refund"}',NULL);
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
);
INSERT INTO "contextgate_log" VALUES(1,'b18e943457a18a45','run',1.79817981969545650482e+09,'T-1','b18e943457a18a45','','started as support','{"role":"support","parent_id":null,"limits":{"calls_per_turn":20,"calls_per_run":50,"repeated_errors":5,"tool_timeout_s":60.0,"turn_timeout_s":600.0,"tokens":1000000,"cost":5.0,"spawn_depth":2},"commit":"60bdfb1d14089710639ed540f263f7bd2d2374d4","dirty":false,"config":"06acc29341b7","version":"0.1.0","token_counter":"estimate_tokens"}');
INSERT INTO "contextgate_log" VALUES(2,'4aa541d6470ffc3c','packet',1.79817981987268376347e+09,'T-1','b18e943457a18a45','complete','src/orders/db.py: 4 delivered, 0 omitted, 570 of 4000 tokens','{"id":"4aa541d6470ffc3c","task_id":"T-1","token_budget":4000,"tokens":570,"text":"<context-packet>\nItems are quoted from their sources. A change is rejected unless decisions_consulted holds the receipt of every decision and incident marked required.\n<context-item kind=\"rule\" source=\"records/rules/large-refunds\" receipt=\"records/rules/large-refunds@0090e696\" required=\"true\" reason=\"a standing rule\">\n---\nkind: rule\nstatus: accepted\ndate: 2026-12-25\ntools: [refund]\nwhen: \"args.amount > 500\"\neffect: approve\n---\n# Large refunds\n</context-item>\n<context-item kind=\"decision\" source=\"ADR-0007\" receipt=\"ADR-0007@f67c535a\" required=\"true\" reason=\"binds src/orders/db.py: the record declares src/orders/db.py\">\n---\nid: ADR-0007\nstatus: accepted\npaths: [src/orders/db.py]\n---\n# No retry around the order write\n\n## Context\n\nTwo writers can update one order at once. A retry made the tests pass, but each\nrepeated write billed its item again.\n\n## Decision\n\nDo not retry the order write. Make writers take turns with a lock.\n</context-item>\n<context-item kind=\"history\" source=\"commit:aa4a3845e9d4\" receipt=\"commit:aa4a3845e9d4@23d4375d\" reason=\"about src/orders/db.py: a revert changed src/orders/db.py\">\nRevert \"Retry the order write\"\n\nThe retry hid a race between two writers, and items were billed twice.\n\nRemoved from src/orders/db.py:\n-MAX_ATTEMPTS = 5\n-BACKOFF_SECONDS = 0.01\n-    for attempt in range(MAX_ATTEMPTS):\n-        try:\n-            return write_order(store, order_id, item)\n-        except Conflict:\n-            time.sleep(BACKOFF_SECONDS * 2**attempt)\n-    raise Conflict(f\"gave up on order {order_id}\")\n</context-item>\n<context-item kind=\"state\" source=\"schema\" fetched_at=\"2026-12-25T06:23:39Z\" reason=\"live state\">\n14\n</context-item>\n</context-packet>\n","items":[{"kind":"rule","source":"records/rules/large-refunds","title":"Large refunds","content":"---\nkind: rule\nstatus: accepted\ndate: 2026-12-25\ntools: [refund]\nwhen: \"args.amount > 500\"\neffect: approve\n---\n# Large refunds\n","reason":"a standing rule","receipt":"records/rules/large-refunds@0090e696","required":true,"form":"full","tokens":107,"fetched_at":"2026-12-25T06:23:39.871235+00:00"},{"kind":"decision","source":"ADR-0007","title":"No retry around the order write","content":"---\nid: ADR-0007\nstatus: accepted\npaths: [src/orders/db.py]\n---\n# No retry around the order write\n\n## Context\n\nTwo writers can update one order at once. A retry made the tests pass, but each\nrepeated write billed its item again.\n\n## Decision\n\nDo not retry the order write. Make writers take turns with a lock.\n","reason":"binds src/orders/db.py: the record declares src/orders/db.py","receipt":"ADR-0007@f67c535a","required":true,"form":"full","tokens":160,"fetched_at":"2026-12-25T06:23:39.871235+00:00"},{"kind":"history","source":"commit:aa4a3845e9d4","title":"Revert \"Retry the order write\"","content":"Revert \"Retry the order write\"\n\nThe retry hid a race between two writers, and items were billed twice.\n\nRemoved from src/orders/db.py:\n-MAX_ATTEMPTS = 5\n-BACKOFF_SECONDS = 0.01\n-    for attempt in range(MAX_ATTEMPTS):\n-        try:\n-            return write_order(store, order_id, item)\n-        except Conflict:\n-            time.sleep(BACKOFF_SECONDS * 2**attempt)\n-    raise Conflict(f\"gave up on order {order_id}\")","reason":"about src/orders/db.py: a revert changed src/orders/db.py","receipt":"commit:aa4a3845e9d4@23d4375d","required":false,"form":"full","tokens":215,"fetched_at":"2026-12-25T06:23:39.871235+00:00"},{"kind":"state","source":"schema","title":null,"content":"14","reason":"live state","receipt":null,"required":false,"form":"full","tokens":48,"fetched_at":"2026-12-25T06:23:39.871451+00:00"}],"omitted":[],"paths":["src/orders/db.py"],"commit":"60bdfb1d14089710639ed540f263f7bd2d2374d4","dirty":false,"config":"06acc29341b7","version":"0.1.0","token_counter":"estimate_tokens","trace_id":null}');
INSERT INTO "contextgate_log" VALUES(3,'e9a5bd0fcb8b33b1','call',1.79817982004837584493e+09,'T-1','b18e943457a18a45','ok','refund {"order": "done", "amount": 10}','{"tool":"refund","arguments":{"order":"done","amount":10},"result":"{\"amount\": 10}","result_id":null,"key":"refund:done","lock":"order:done","replayed":false,"rules":[{"record":"records/rules/large-refunds","effect":"approve","result":false}],"approval":null,"duration_s":0.161986,"turn":null,"call_id":null,"trace_id":null}');
INSERT INTO "contextgate_log" VALUES(4,'96a483fd05273d07','call',1.79817982007005262379e+09,'T-1','b18e943457a18a45','in_doubt','refund {"order": "lost", "amount": 10}: error[outcome_unknown]: TimeoutError: the reply was lost (at store.py:65) It may have taken effect: do not try it any other way.','{"tool":"refund","arguments":{"order":"lost","amount":10},"error":{"code":"outcome_unknown","message":"error[outcome_unknown]: TimeoutError: the reply was lost (at store.py:65)\nIt may have taken effect: do not try it any other way."},"key":"refund:lost","lock":"order:lost","replayed":false,"rules":[{"record":"records/rules/large-refunds","effect":"approve","result":false}],"approval":null,"duration_s":0.020324,"turn":null,"call_id":null,"trace_id":null}');
INSERT INTO "contextgate_log" VALUES(5,'f81ac031aa0b2acf','call',1798179820.10233,'T-1','b18e943457a18a45','in_doubt','refund {"order": "settled", "amount": 10}: error[outcome_unknown]: TimeoutError: the reply was lost (at store.py:65) It may have taken effect: do not try it any other way.','{"tool":"refund","arguments":{"order":"settled","amount":10},"error":{"code":"outcome_unknown","message":"error[outcome_unknown]: TimeoutError: the reply was lost (at store.py:65)\nIt may have taken effect: do not try it any other way."},"key":"refund:settled","lock":"order:settled","replayed":false,"rules":[{"record":"records/rules/large-refunds","effect":"approve","result":false}],"approval":null,"duration_s":0.025295,"turn":null,"call_id":null,"trace_id":null}');
INSERT INTO "contextgate_log" VALUES(6,'c371931b7d308245','call',1.79817982036770057673e+09,'T-1','b18e943457a18a45','failed','refund {"order": "refused", "amount": 10}: error[not_applied]: The action was not applied.','{"tool":"refund","arguments":{"order":"refused","amount":10},"error":{"code":"not_applied","message":"error[not_applied]: The action was not applied."},"key":"refund:refused","lock":"order:refused","replayed":false,"rules":[{"record":"records/rules/large-refunds","effect":"approve","result":false}],"approval":null,"duration_s":0.262031,"turn":null,"call_id":null,"trace_id":null}');
INSERT INTO "contextgate_log" VALUES(7,'8494f9e36c15426d','approval',1.79817982041206669806e+09,'T-1','b18e943457a18a45','pending','afe4a4fb5c6aac14 for refund:granted: pending under records/rules/large-refunds','{"id":"afe4a4fb5c6aac14","state":"pending","tool":"refund","key":"refund:granted","arguments":{"order":"granted","amount":900},"rule":"records/rules/large-refunds","task_id":"T-1","run_id":"b18e943457a18a45","requested_at":"2026-12-25T06:23:40.397829+00:00","by":null,"reason":null,"expires_at":null}');
INSERT INTO "contextgate_log" VALUES(8,'febd627576700d63','call',1.79817982041291618347e+09,'T-1','b18e943457a18a45','refused','refund {"order": "granted", "amount": 900}: error[approval_pending]: This call to `refund` needs a person''s approval under records/rules/large-refunds: Large refunds. Nothing was done. Once approval…','{"tool":"refund","arguments":{"order":"granted","amount":900},"error":{"code":"approval_pending","message":"error[approval_pending]: This call to `refund` needs a person''s approval under records/rules/large-refunds: Large refunds. Nothing was done. Once approval afe4a4fb5c6aac14 is granted, make the same call again."},"key":"refund:granted","lock":"order:granted","replayed":false,"rules":[{"record":"records/rules/large-refunds","effect":"approve","result":true}],"approval":null,"duration_s":0.032253,"turn":null,"call_id":null,"trace_id":null}');
INSERT INTO "contextgate_log" VALUES(9,'500d24f82be78c8d','approval',1.79817982042904567717e+09,'T-1','b18e943457a18a45','pending','c2507a108fa3592b for refund:pending: pending under records/rules/large-refunds','{"id":"c2507a108fa3592b","state":"pending","tool":"refund","key":"refund:pending","arguments":{"order":"pending","amount":900},"rule":"records/rules/large-refunds","task_id":"T-1","run_id":"b18e943457a18a45","requested_at":"2026-12-25T06:23:40.422634+00:00","by":null,"reason":null,"expires_at":null}');
INSERT INTO "contextgate_log" VALUES(10,'e0d9b626df0375d7','call',1.79817982042981147766e+09,'T-1','b18e943457a18a45','refused','refund {"order": "pending", "amount": 900}: error[approval_pending]: This call to `refund` needs a person''s approval under records/rules/large-refunds: Large refunds. Nothing was done. Once approval…','{"tool":"refund","arguments":{"order":"pending","amount":900},"error":{"code":"approval_pending","message":"error[approval_pending]: This call to `refund` needs a person''s approval under records/rules/large-refunds: Large refunds. Nothing was done. Once approval c2507a108fa3592b is granted, make the same call again."},"key":"refund:pending","lock":"order:pending","replayed":false,"rules":[{"record":"records/rules/large-refunds","effect":"approve","result":true}],"approval":null,"duration_s":0.016137,"turn":null,"call_id":null,"trace_id":null}');
INSERT INTO "contextgate_log" VALUES(11,'448122bb77ed3c34','approval',1.7981798204429149628e+09,'T-1','b18e943457a18a45','granted','afe4a4fb5c6aac14 for refund:granted: granted by test','{"id":"afe4a4fb5c6aac14","state":"granted","tool":"refund","key":"refund:granted","arguments":{"order":"granted","amount":900},"rule":"records/rules/large-refunds","task_id":"T-1","run_id":"b18e943457a18a45","requested_at":"2026-12-25T06:23:40.397829+00:00","by":"test","reason":null,"expires_at":"2036-12-22T06:23:40.434628+00:00"}');
INSERT INTO "contextgate_log" VALUES(12,'59450e128948103d','usage',1.79817982044379234309e+09,'T-1','b18e943457a18a45','','100 tokens in (50 cached), 20 out, cost 0.01','{"input_tokens":100,"output_tokens":20,"cached_tokens":50,"cost":0.01,"model":null}');
INSERT INTO "contextgate_log" VALUES(13,'7c4e55d9ff5784d7','verdict',1.79817982049425387387e+09,'T-1','b18e943457a18a45','passed','Passed: 0 records required.','{"id":"7c4e55d9ff5784d7","passed":true,"required":[],"findings":[],"notes":["Nothing has changed since main."],"next_step":"","proposal":{"decisions_consulted":["ADR-7"],"open_questions":[],"overrides":[],"packet_id":"4aa541d6470ffc3c"},"evidence":"receipt","accept":[],"staged":false,"trace_id":null,"commit":"60bdfb1d14089710639ed540f263f7bd2d2374d4","dirty":false,"config":"06acc29341b7","version":"0.1.0","token_counter":"estimate_tokens","base":"60bdfb1d14089710639ed540f263f7bd2d2374d4","base_name":"main","merge_base":"60bdfb1d14089710639ed540f263f7bd2d2374d4","head":null,"mode":"enforce","packet_id":"4aa541d6470ffc3c","consulted":["ADR-7"],"overrides":[],"unread":[],"file_count":0,"files":[]}');
INSERT INTO "contextgate_log" VALUES(14,'63093db59f79470c','handoff',1.79817982050023794171e+09,'T-1','b18e943457a18a45','accepted','Handoff','{"type":"Handoff","handoff":{"decisions_consulted":["ADR-7"],"open_questions":[],"overrides":[]},"verdict_id":"7c4e55d9ff5784d7"}');
INSERT INTO "contextgate_log" VALUES(15,'5aed617653225068','spawn',1.79817982051484704015e+09,'T-1','b18e943457a18a45','','support as run 5725f31b4cd665b7','{"child_id":"5725f31b4cd665b7","role":"support","records":["ADR-0007"]}');
INSERT INTO "contextgate_log" VALUES(16,'5725f31b4cd665b7','run',1.79817982051550745966e+09,'T-1','5725f31b4cd665b7','','started as support','{"role":"support","parent_id":"b18e943457a18a45","limits":{"calls_per_turn":20,"calls_per_run":50,"repeated_errors":5,"tool_timeout_s":60.0,"turn_timeout_s":600.0,"tokens":1000000,"cost":5.0,"spawn_depth":2},"commit":"60bdfb1d14089710639ed540f263f7bd2d2374d4","dirty":false,"config":"06acc29341b7","version":"0.1.0","token_counter":"estimate_tokens"}');
INSERT INTO "contextgate_log" VALUES(17,'a9f7bdf6875e0878','packet',1.79817982051751899721e+09,'T-1','5725f31b4cd665b7','complete','no paths: 3 delivered, 0 omitted, 366 of 4000 tokens','{"id":"a9f7bdf6875e0878","task_id":"T-1","token_budget":4000,"tokens":366,"text":"<context-packet>\nItems are quoted from their sources. A change is rejected unless decisions_consulted holds the receipt of every decision and incident marked required.\n<context-item kind=\"rule\" source=\"records/rules/large-refunds\" receipt=\"records/rules/large-refunds@0090e696\" required=\"true\" reason=\"a standing rule\">\n---\nkind: rule\nstatus: accepted\ndate: 2026-12-25\ntools: [refund]\nwhen: \"args.amount > 500\"\neffect: approve\n---\n# Large refunds\n</context-item>\n<context-item kind=\"decision\" source=\"ADR-0007\" receipt=\"ADR-0007@f67c535a\" required=\"true\" reason=\"asked for by name\">\n---\nid: ADR-0007\nstatus: accepted\npaths: [src/orders/db.py]\n---\n# No retry around the order write\n\n## Context\n\nTwo writers can update one order at once. A retry made the tests pass, but each\nrepeated write billed its item again.\n\n## Decision\n\nDo not retry the order write. Make writers take turns with a lock.\n</context-item>\n<context-item kind=\"state\" source=\"handoff:Handoff\" required=\"true\" fetched_at=\"2026-12-25T06:23:40Z\" reason=\"handed to you\">\n{\"decisions_consulted\": [\"ADR-7\"], \"open_questions\": [], \"overrides\": []}\n</context-item>\n</context-packet>\n","items":[{"kind":"rule","source":"records/rules/large-refunds","title":"Large refunds","content":"---\nkind: rule\nstatus: accepted\ndate: 2026-12-25\ntools: [refund]\nwhen: \"args.amount > 500\"\neffect: approve\n---\n# Large refunds\n","reason":"a standing rule","receipt":"records/rules/large-refunds@0090e696","required":true,"form":"full","tokens":107,"fetched_at":"2026-12-25T06:23:40.516636+00:00"},{"kind":"decision","source":"ADR-0007","title":"No retry around the order write","content":"---\nid: ADR-0007\nstatus: accepted\npaths: [src/orders/db.py]\n---\n# No retry around the order write\n\n## Context\n\nTwo writers can update one order at once. A retry made the tests pass, but each\nrepeated write billed its item again.\n\n## Decision\n\nDo not retry the order write. Make writers take turns with a lock.\n","reason":"asked for by name","receipt":"ADR-0007@f67c535a","required":true,"form":"full","tokens":143,"fetched_at":"2026-12-25T06:23:40.516636+00:00"},{"kind":"state","source":"handoff:Handoff","title":null,"content":"{\"decisions_consulted\": [\"ADR-7\"], \"open_questions\": [], \"overrides\": []}","reason":"handed to you","receipt":null,"required":true,"form":"full","tokens":74,"fetched_at":"2026-12-25T06:23:40.516457+00:00"}],"omitted":[],"paths":[],"commit":"60bdfb1d14089710639ed540f263f7bd2d2374d4","dirty":false,"config":"06acc29341b7","version":"0.1.0","token_counter":"estimate_tokens","trace_id":null}');
INSERT INTO "contextgate_log" VALUES(18,'f586c8321934429c','end',1.79817982052509140961e+09,'T-1','5725f31b4cd665b7','ok','0 turns, 0 calls, 0 tokens','{"error":null,"totals":{"turns":0,"calls":0,"tokens":0,"cached_tokens":0,"cost":0.0}}');
INSERT INTO "contextgate_log" VALUES(19,'3bf3b6af0f3642b6','verdict',1.7981798205891304016e+09,NULL,NULL,'passed','Passed: 0 records required. src/orders/db.py','{"id":"3bf3b6af0f3642b6","passed":true,"required":[],"findings":[],"notes":[],"next_step":"","proposal":null,"evidence":"cited","accept":["all"],"staged":false,"trace_id":null,"commit":"60bdfb1d14089710639ed540f263f7bd2d2374d4","dirty":false,"config":"06acc29341b7","version":"0.1.0","token_counter":"estimate_tokens","base":"600252a799db3d39fb28b727ea6fa549f494b050","base_name":"main~3","merge_base":"600252a799db3d39fb28b727ea6fa549f494b050","head":"aa4a3845e9d417136891763cdec3266703b6bf38","mode":"enforce","packet_id":null,"consulted":[],"overrides":[],"unread":[],"file_count":1,"files":[{"path":"src/orders/db.py","status":"modified","old_path":null}]}');
INSERT INTO "contextgate_log" VALUES(20,'e46a2c8985a78309','end',1.79817982060058617586e+09,'T-1','b18e943457a18a45','ok','0 turns, 6 calls, 120 tokens','{"error":null,"totals":{"turns":0,"calls":6,"tokens":120,"cached_tokens":50,"cost":0.01}}');
CREATE TABLE contextgate_log_subjects (
	seq BIGINT NOT NULL, 
	subject TEXT NOT NULL, 
	PRIMARY KEY (seq, subject)
)
 WITHOUT ROWID

;
INSERT INTO "contextgate_log_subjects" VALUES(2,'path:src/orders/db.py');
INSERT INTO "contextgate_log_subjects" VALUES(19,'path:src/orders/db.py');
INSERT INTO "contextgate_log_subjects" VALUES(2,'record:ADR-0007');
INSERT INTO "contextgate_log_subjects" VALUES(13,'record:ADR-0007');
INSERT INTO "contextgate_log_subjects" VALUES(17,'record:ADR-0007');
INSERT INTO "contextgate_log_subjects" VALUES(2,'record:commit:aa4a3845e9d4');
INSERT INTO "contextgate_log_subjects" VALUES(2,'record:records/rules/large-refunds');
INSERT INTO "contextgate_log_subjects" VALUES(8,'record:records/rules/large-refunds');
INSERT INTO "contextgate_log_subjects" VALUES(10,'record:records/rules/large-refunds');
INSERT INTO "contextgate_log_subjects" VALUES(17,'record:records/rules/large-refunds');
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
	context TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "contextgate_runs" VALUES('b18e943457a18a45','T-1','support',NULL,1.79817982049958586697e+09,0,6,120,50,0.01,'{"refund": {"ec38c02b": [1, "error[outcome_unknown]: TimeoutError: the reply was lost (at store.py:65) It may have taken effect: do not try it any other way."], "f6b78921": [1, "error[outcome_unknown]: TimeoutError: the reply was lost (at store.py:65) It may have taken effect: do not try it any other way."], "a49fdf97": [1, "error[not_applied]: The action was not applied."]}}','{"receipts": ["ADR-0007@f67c535a", "commit:aa4a3845e9d4@23d4375d", "records/rules/large-refunds@0090e696"], "state": {"schema": {"digest": "8527a891e224136950ff32ca212b45bc93f69fbb801c3b1ebedac52775f99e61", "text": "14"}}, "packet_id": "4aa541d6470ffc3c"}');
INSERT INTO "contextgate_runs" VALUES('5725f31b4cd665b7','T-1','support','b18e943457a18a45',1.79817982051846313477e+09,0,0,0,0,0.0,'{}','{"type": "Handoff", "handoff": {"decisions_consulted": ["ADR-7"], "open_questions": [], "overrides": []}, "records": ["ADR-0007"], "paths": [], "receipts": ["ADR-0007@f67c535a", "records/rules/large-refunds@0090e696"], "state": {}, "packet_id": "a9f7bdf6875e0878"}');
CREATE TABLE contextgate_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT contextgate_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "contextgate_version" VALUES('0003');
CREATE UNIQUE INDEX contextgate_log_by_id ON contextgate_log (id);
CREATE INDEX contextgate_log_by_kind ON contextgate_log (kind, seq);
CREATE INDEX contextgate_log_by_at ON contextgate_log (at, seq);
CREATE INDEX contextgate_log_by_task_id ON contextgate_log (task_id, seq);
CREATE INDEX contextgate_log_by_run_id ON contextgate_log (run_id, seq);
CREATE INDEX contextgate_log_by_outcome ON contextgate_log (outcome, seq);
CREATE INDEX contextgate_log_by_subject ON contextgate_log_subjects (subject, seq);
CREATE UNIQUE INDEX contextgate_ledger_by_key ON contextgate_ledger (key_digest);
CREATE INDEX contextgate_ledger_by_state ON contextgate_ledger (state, seq) WHERE state <> 'done';
CREATE UNIQUE INDEX contextgate_ledger_by_held_lock ON contextgate_ledger (held_lock) WHERE held_lock IS NOT NULL;
CREATE INDEX contextgate_ledger_by_task_id ON contextgate_ledger (task_id, seq) WHERE task_id IS NOT NULL;
CREATE INDEX contextgate_ledger_by_run_id ON contextgate_ledger (run_id, seq) WHERE run_id IS NOT NULL;
CREATE INDEX contextgate_runs_by_active_at ON contextgate_runs (active_at);
CREATE INDEX contextgate_approvals_by_binding ON contextgate_approvals (binding);
CREATE INDEX contextgate_approvals_by_requested_at ON contextgate_approvals (requested_at);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('contextgate_log',20);
COMMIT;
