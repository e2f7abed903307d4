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
	expires_at DOUBLE, tenant TEXT, deadline DOUBLE,
	PRIMARY KEY (id)
);
INSERT INTO "contextgate_approvals" VALUES('afe4a4fb5c6aac14','865d490c413a61ae87b48d517edc9525','granted','refund','refund:granted','{"order": "granted", "amount": 900}','records/rules/large-refunds','T-1','057c541dfe0df061',1.79821608473122882846e+09,'test',NULL,2.1135760847934980393e+09,NULL,NULL);
INSERT INTO "contextgate_approvals" VALUES('c2507a108fa3592b','328ebe3f9f115b8f7ebd59e978a27742','pending','refund','refund:pending','{"order": "pending", "amount": 900}','records/rules/large-refunds','T-1','057c541dfe0df061',1.79821608477840709687e+09,NULL,NULL,NULL,NULL,NULL);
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
INSERT INTO "contextgate_jobs" VALUES(1,X'BFB419B92130648C74590898A85B6A1A9CA7F0E1',31519141723555836,1798216085.026,1798216085.055,'return:1',NULL,'768971172d94f55f','halted','KeyboardInterrupt',1,NULL,NULL,NULL);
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
INSERT INTO "contextgate_ledger" VALUES(1,X'CB64BD364AB74BA615D1285F4C77E5D1A7354B39',10505243723195208,1798216084.318,1798216084.332,'done',0,NULL,'refund:done','order:done','T-1','057c541dfe0df061','6dee3db8995f93c81fe406c55c274bd8','[[[1,"e88907af713aa99f",["host",30370,"3d1219c7c4c5404aaa","d16675ca-2421-4bc7","/home/user/shop/.git/contextgate/journal.db-owners/3a038fed45b53ae92a366ee8.lock",280372],"6dee3db8995f93c81fe406c55c274bd8",60,30,0,null,1798216084.324,1798216084.33,"returned",null,"4a488f60",4702944]],[],null]','{"order": "done", "amount": 10, "@action": "refund"}','{"amount":10}',NULL,NULL,NULL);
INSERT INTO "contextgate_ledger" VALUES(2,X'162FD357C1195ACCFAFDABE49BA85CE522FAD9CE',18150230844521196,1798216084.346,1798216084.353,'in_doubt',0,X'9E501850BE0427D2C045DC811DC867175F58A628','refund:lost','order:lost','T-1','057c541dfe0df061','0264a608dcc5951cce3ba534471d0d02','[[[1,"0f69984cb0396c5f",["host",30370,"3d1219c7c4c5404aaa","d16675ca-2421-4bc7","/home/user/shop/.git/contextgate/journal.db-owners/3a038fed45b53ae92a366ee8.lock",280372],"0264a608dcc5951cce3ba534471d0d02",60,30,0,null,1798216084.347,1e+18,"raised","TimeoutError: the reply was lost","4a488f60",4702963]],[],null]','{"order": "lost", "amount": 10, "@action": "refund"}',NULL,NULL,NULL,'{"action": "refund", "values": {"order": "\"lost\"", "amount": "10"}, "defaulted": []}');
INSERT INTO "contextgate_ledger" VALUES(3,X'66E3B1FEFCDF9B6F3F14A6E20D1614F18BCC774D',867762450640335,1798216084.382,1798216084.691,'done',0,NULL,'refund:settled','order:settled','T-1','057c541dfe0df061','383ae48b078b250466af194c23915f68','[[[1,"7c0c4d94ece3fdf6",["host",30370,"3d1219c7c4c5404aaa","d16675ca-2421-4bc7","/home/user/shop/.git/contextgate/journal.db-owners/3a038fed45b53ae92a366ee8.lock",280372],"383ae48b078b250466af194c23915f68",60,30,0,null,1798216084.384,1798216084.384,"raised","TimeoutError: the reply was lost","4a488f60",4702999]],[[1,"done","test","Seen",false,1e+18]],null]','{"order": "settled", "amount": 10, "@action": "refund"}','{"amount":10}',NULL,NULL,NULL);
INSERT INTO "contextgate_ledger" VALUES(4,X'03E175B5966261283B0EA6A835D3B9135C340FED',12625766882123570,1798216084.417,1798216084.674,'failed',0,NULL,'refund:refused','order:refused','T-1','057c541dfe0df061','a56f468b8a0d11c6ba523b2278c16dbc','[[[1,"4d642e151eb6c512",["host",30370,"3d1219c7c4c5404aaa","d16675ca-2421-4bc7","/home/user/shop/.git/contextgate/journal.db-owners/3a038fed45b53ae92a366ee8.lock",280372],"a56f468b8a0d11c6ba523b2278c16dbc",60,30,0,null,1798216084.419,1798216084.431,"not_applied","NotApplied: The action was not applied.","4a488f60",4703034],[2,"8392a117adc3dcb5",["host",30370,"3d1219c7c4c5404aaa","d16675ca-2421-4bc7","/home/user/shop/.git/contextgate/journal.db-owners/3a038fed45b53ae92a366ee8.lock",280372],"a56f468b8a0d11c6ba523b2278c16dbc",60,30,0,null,1798216084.534,1798216084.534,"not_applied","NotApplied: The action was not applied.","4a488f60",4703150],[3,"e01a90a26b889f69",["host",30370,"3d1219c7c4c5404aaa","d16675ca-2421-4bc7","/home/user/shop/.git/contextgate/journal.db-owners/3a038fed45b53ae92a366ee8.lock",280372],"a56f468b8a0d11c6ba523b2278c16dbc",60,30,0,null,1798216084.674,1e+18,"not_applied","NotApplied: The action was not applied.","4a488f60",4703289]],[],null]','{"order": "refused", "amount": 10, "@action": "refund"}',NULL,NULL,NULL,'{"action": "refund", "values": {"order": "\"refused\"", "amount": "10"}, "defaulted": []}');
INSERT INTO "contextgate_ledger" VALUES(5,X'E3F7EF00BE9A717874837B0EAB79DAD595023613',45427099410386342,1798216085.05,1798216085.055,'done',0,NULL,'hold:1',NULL,NULL,NULL,'f91b68fc38cf2c5ceab9853f3da997e2','[[[1,"8b047502c3b644d1",["host",30370,"3d1219c7c4c5404aaa","d16675ca-2421-4bc7","/home/user/shop/.git/contextgate/journal.db-owners/64070bfc809ef302cc365c3e.lock",280394],"f91b68fc38cf2c5ceab9853f3da997e2",60,30,0,null,1798216085.05,1798216085.054,"returned",null,"4a488f60",4703668]],[],null,0,["return:1",1,1,"undoable"]]','{"order": "1", "@action": "hold"}','null',NULL,'768971172d94f55f','{"action": "hold", "values": {"order": "\"1\""}, "defaulted": []}');
INSERT INTO "contextgate_ledger" VALUES(6,X'3C4571BA4266A122F9431E1C3F281D561ED9F92E',2189870647286039,1798216085.077,1798216085.081,'done',0,NULL,'refund:done','order:done','T-2','e1becaf570a79a76','d01758a6c5c42a35175e446fc53ae8bd','[[[1,"df519b69f504a6a5",["host",30370,"3d1219c7c4c5404aaa","d16675ca-2421-4bc7","/home/user/shop/.git/contextgate/journal.db-owners/64070bfc809ef302cc365c3e.lock",280394],"d01758a6c5c42a35175e446fc53ae8bd",60,30,0,null,1798216085.08,1798216085.08,"returned",null,"4a488f60",4703695]],[],null]','{"order": "done", "amount": 20, "@action": "refund"}','{"amount":20}','acme',NULL,NULL);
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
INSERT INTO "contextgate_log" VALUES(1,'057c541dfe0df061','run',1.79821608383139300343e+09,'T-1','057c541dfe0df061','','started as support','{"commit":"b9d95d34db082ca70072f308fb8beb78a4104c62","dirty":false,"config":"943680644a8e","version":"0.2.0","token_counter":"estimate_tokens","role":"support","parent_id":null,"limits":{"calls_per_turn":20,"calls_per_run":50,"repeated_errors":5,"tool_timeout_s":60.0,"turn_timeout_s":600.0,"tokens":1000000,"cost":5.0,"spawn_depth":2}}',NULL);
INSERT INTO "contextgate_log" VALUES(2,'5d5799a8928f586f','packet',1.79821608412160086629e+09,'T-1','057c541dfe0df061','complete','src/orders/db.py: 4 delivered, 0 omitted, 542 of 4000 tokens','{"commit":"b9d95d34db082ca70072f308fb8beb78a4104c62","dirty":false,"config":"943680644a8e","version":"0.2.0","token_counter":"estimate_tokens","id":"5d5799a8928f586f","task_id":"T-1","token_budget":4000,"tokens":542,"text":"<context-packet>\nItems are quoted from their sources. A change is rejected unless decisions_consulted holds the receipt of every decision and incident marked required.\n<context-item kind=\"rule\" source=\"records/rules/large-refunds\" receipt=\"records/rules/large-refunds@0090e696\" required=\"true\" reason=\"a standing rule\">\n---\nkind: rule\nstatus: accepted\ndate: 2026-12-25\ntools: [refund]\nwhen: \"args.amount > 500\"\neffect: approve\n---\n# Large refunds\n</context-item>\n<context-item kind=\"decision\" source=\"ADR-0007\" receipt=\"ADR-0007@f67c535a\" required=\"true\" reason=\"binds src/orders/db.py: the record declares src/orders/db.py\">\n---\nid: ADR-0007\nstatus: accepted\npaths: [src/orders/db.py]\n---\n# No retry around the order write\n\n## Context\n\nTwo writers can update one order at once. A retry made the tests pass, but each\nrepeated write billed its item again.\n\n## Decision\n\nDo not retry the order write. Make writers take turns with a lock.\n</context-item>\n<context-item kind=\"history\" source=\"commit:aa4a3845e9d4\" reason=\"a revert changed src/orders/db.py\">\n2025-03-10 Revert \"Retry the order write\"\nThe retry hid a race between two writers, and items were billed twice.\nIn src/orders/db.py (7 of 10 changed lines):\n-for attempt in range(MAX_ATTEMPTS):\n-    try:\n-        return write_order(store, order_id, item)\n-    except Conflict:\n-        time.sleep(BACKOFF_SECONDS * 2**attempt)\n-raise Conflict(f\"gave up on order {order_id}\")\n+write_order(store, order_id, item)\n</context-item>\n<context-item kind=\"state\" source=\"schema\" fetched_at=\"2026-12-25T16:28:04Z\" reason=\"live state\">\n14\n</context-item>\n</context-packet>\n","items":[{"kind":"rule","source":"records/rules/large-refunds","title":"Large refunds","content":"---\nkind: rule\nstatus: accepted\ndate: 2026-12-25\ntools: [refund]\nwhen: \"args.amount > 500\"\neffect: approve\n---\n# Large refunds\n","reason":"a standing rule","receipt":"records/rules/large-refunds@0090e696","required":true,"form":"full","tokens":110,"priority":0,"fetched_at":"2026-12-25T16:28:04.070186+00:00"},{"kind":"decision","source":"ADR-0007","title":"No retry around the order write","content":"---\nid: ADR-0007\nstatus: accepted\npaths: [src/orders/db.py]\n---\n# No retry around the order write\n\n## Context\n\nTwo writers can update one order at once. A retry made the tests pass, but each\nrepeated write billed its item again.\n\n## Decision\n\nDo not retry the order write. Make writers take turns with a lock.\n","reason":"binds src/orders/db.py: the record declares src/orders/db.py","receipt":"ADR-0007@f67c535a","required":true,"form":"full","tokens":160,"priority":-3,"fetched_at":"2026-12-25T16:28:04.070186+00:00"},{"kind":"history","source":"commit:aa4a3845e9d4","title":"Revert \"Retry the order write\"","content":"2025-03-10 Revert \"Retry the order write\"\nThe retry hid a race between two writers, and items were billed twice.\nIn src/orders/db.py (7 of 10 changed lines):\n-for attempt in range(MAX_ATTEMPTS):\n-    try:\n-        return write_order(store, order_id, item)\n-    except Conflict:\n-        time.sleep(BACKOFF_SECONDS * 2**attempt)\n-raise Conflict(f\"gave up on order {order_id}\")\n+write_order(store, order_id, item)","reason":"a revert changed src/orders/db.py","receipt":"commit:aa4a3845e9d4@801cbbdc","required":false,"form":"full","tokens":186,"priority":-2,"fetched_at":"2026-12-25T16:28:04.070186+00:00"},{"kind":"state","source":"schema","title":null,"content":"14","reason":"live state","receipt":null,"required":false,"form":"full","tokens":48,"priority":0,"fetched_at":"2026-12-25T16:28:04.103372+00:00"}],"omitted":[],"paths":["src/orders/db.py"],"places":["src/orders/db.py"],"task":"","since":null,"about":[],"trace_id":null}',NULL);
INSERT INTO "contextgate_log" VALUES(3,'fd39774557aa8772','call',1.79821608433766555782e+09,'T-1','057c541dfe0df061','ok','refund {"order": "done", "amount": 10}','{"tool":"refund","arguments":{"order":"done","amount":10},"result":"{\"amount\": 10}","result_id":null,"error":null,"key":"refund:done","lock":"order:done","replayed":false,"rules":[{"record":"records/rules/large-refunds","effect":"approve","result":false}],"approval":null,"duration_s":0.155362,"turn":null,"call_id":null,"trace_id":null,"checked":[]}',NULL);
INSERT INTO "contextgate_log" VALUES(4,'d5f5b24b395507dd','call',1.79821608436639571193e+09,'T-1','057c541dfe0df061','in_doubt','refund {"order": "lost", "amount": 10}: error[outcome_unknown]: TimeoutError: the reply was lost (at store.py:73) It may have taken effect: do not try it any other way.','{"tool":"refund","arguments":{"order":"lost","amount":10},"result":null,"result_id":null,"error":{"code":"outcome_unknown","message":"error[outcome_unknown]: TimeoutError: the reply was lost (at store.py:73)\nIt may have taken effect: do not try it any other way.","details":{}},"key":"refund:lost","lock":"order:lost","replayed":false,"rules":[{"record":"records/rules/large-refunds","effect":"approve","result":false}],"approval":null,"duration_s":0.027452,"turn":null,"call_id":null,"trace_id":null,"checked":[]}',NULL);
INSERT INTO "contextgate_log" VALUES(5,'3773e75bcdbee007','call',1.79821608440660715101e+09,'T-1','057c541dfe0df061','in_doubt','refund {"order": "settled", "amount": 10}: error[outcome_unknown]: TimeoutError: the reply was lost (at store.py:73) It may have taken effect: do not try it any other way.','{"tool":"refund","arguments":{"order":"settled","amount":10},"result":null,"result_id":null,"error":{"code":"outcome_unknown","message":"error[outcome_unknown]: TimeoutError: the reply was lost (at store.py:73)\nIt may have taken effect: do not try it any other way.","details":{}},"key":"refund:settled","lock":"order:settled","replayed":false,"rules":[{"record":"records/rules/large-refunds","effect":"approve","result":false}],"approval":null,"duration_s":0.037287,"turn":null,"call_id":null,"trace_id":null,"checked":[]}',NULL);
INSERT INTO "contextgate_log" VALUES(6,'f5b290926eaac812','call',1.7982160846840140819e+09,'T-1','057c541dfe0df061','failed','refund {"order": "refused", "amount": 10}: error[not_applied]: The action was not applied.','{"tool":"refund","arguments":{"order":"refused","amount":10},"result":null,"result_id":null,"error":{"code":"not_applied","message":"error[not_applied]: The action was not applied.","details":{}},"key":"refund:refused","lock":"order:refused","replayed":false,"rules":[{"record":"records/rules/large-refunds","effect":"approve","result":false}],"approval":null,"duration_s":0.276131,"turn":null,"call_id":null,"trace_id":null,"checked":[]}',NULL);
INSERT INTO "contextgate_log" VALUES(7,'b62b8b5e003484c9','approval',1.79821608475195050241e+09,'T-1','057c541dfe0df061','pending','afe4a4fb5c6aac14 for refund:granted: asked under records/rules/large-refunds','{"id":"afe4a4fb5c6aac14","state":"pending","tool":"refund","key":"refund:granted","arguments":{"order":"granted","amount":900},"rule":"records/rules/large-refunds","task_id":"T-1","run_id":"057c541dfe0df061","requested_at":"2026-12-25T16:28:04.731229+00:00","by":null,"reason":null,"expires_at":null,"deadline":null,"tenant":null}',NULL);
INSERT INTO "contextgate_log" VALUES(8,'9c92f0750a0d04d8','call',1.7982160847556941509e+09,'T-1','057c541dfe0df061','refused','refund {"order": "granted", "amount": 900}: error[approval_pending]: This call to `refund` needs a person''s approval under records/rules/large-refunds: Large refunds. Nothing was done. Once approval…','{"tool":"refund","arguments":{"order":"granted","amount":900},"result":null,"result_id":null,"error":{"code":"approval_pending","message":"error[approval_pending]: This call to `refund` needs a person''s approval under records/rules/large-refunds: Large refunds. Nothing was done. Once approval afe4a4fb5c6aac14 is granted, make the same call again.","details":{"id":"afe4a4fb5c6aac14"}},"key":"refund:granted","lock":null,"replayed":false,"rules":[{"record":"records/rules/large-refunds","effect":"approve","result":true}],"approval":null,"duration_s":0.063514,"turn":null,"call_id":null,"trace_id":null,"checked":[]}',NULL);
INSERT INTO "contextgate_log" VALUES(9,'49b16e686fea9fe2','approval',1.79821608478430342674e+09,'T-1','057c541dfe0df061','pending','c2507a108fa3592b for refund:pending: asked under records/rules/large-refunds','{"id":"c2507a108fa3592b","state":"pending","tool":"refund","key":"refund:pending","arguments":{"order":"pending","amount":900},"rule":"records/rules/large-refunds","task_id":"T-1","run_id":"057c541dfe0df061","requested_at":"2026-12-25T16:28:04.778407+00:00","by":null,"reason":null,"expires_at":null,"deadline":null,"tenant":null}',NULL);
INSERT INTO "contextgate_log" VALUES(10,'f2a6d9170dd8e00f','call',1.79821608478741097451e+09,'T-1','057c541dfe0df061','refused','refund {"order": "pending", "amount": 900}: error[approval_pending]: This call to `refund` needs a person''s approval under records/rules/large-refunds: Large refunds. Nothing was done. Once approval…','{"tool":"refund","arguments":{"order":"pending","amount":900},"result":null,"result_id":null,"error":{"code":"approval_pending","message":"error[approval_pending]: This call to `refund` needs a person''s approval under records/rules/large-refunds: Large refunds. Nothing was done. Once approval c2507a108fa3592b is granted, make the same call again.","details":{"id":"c2507a108fa3592b"}},"key":"refund:pending","lock":null,"replayed":false,"rules":[{"record":"records/rules/large-refunds","effect":"approve","result":true}],"approval":null,"duration_s":0.03073,"turn":null,"call_id":null,"trace_id":null,"checked":[]}',NULL);
INSERT INTO "contextgate_log" VALUES(11,'51c435cf92276f1b','approval',1.79821608480420589443e+09,'T-1','057c541dfe0df061','granted','afe4a4fb5c6aac14 for refund:granted: granted by test','{"id":"afe4a4fb5c6aac14","state":"granted","tool":"refund","key":"refund:granted","arguments":{"order":"granted","amount":900},"rule":"records/rules/large-refunds","task_id":"T-1","run_id":"057c541dfe0df061","requested_at":"2026-12-25T16:28:04.731229+00:00","by":"test","reason":null,"expires_at":"2036-12-22T16:28:04.793498+00:00","deadline":null,"tenant":null}',NULL);
INSERT INTO "contextgate_log" VALUES(12,'0a6eb9570e2957d2','usage',1.7982160848074333668e+09,'T-1','057c541dfe0df061','','100 tokens in (50 cached), 20 out, cost 0.01','{"input_tokens":100,"output_tokens":20,"cached_tokens":50,"cost":0.01,"model":null}',NULL);
INSERT INTO "contextgate_log" VALUES(13,'40b7adec92a796f8','verdict',1.79821608489135098454e+09,'T-1','057c541dfe0df061','passed','Passed: 0 records required.','{"commit":"b9d95d34db082ca70072f308fb8beb78a4104c62","dirty":false,"config":"943680644a8e","version":"0.2.0","token_counter":"estimate_tokens","id":"40b7adec92a796f8","passed":true,"required":[],"findings":[],"notes":["Nothing has changed since main."],"next_step":"","proposal":{"decisions_consulted":["ADR-7"],"open_questions":[],"overrides":[],"packet_id":"5d5799a8928f586f"},"evidence":"receipt","accept":[],"staged":false,"base":"b9d95d34db082ca70072f308fb8beb78a4104c62","base_name":"main","merge_base":"b9d95d34db082ca70072f308fb8beb78a4104c62","head":null,"mode":"enforce","packet_id":"5d5799a8928f586f","consulted":["ADR-7"],"overrides":[],"unread":[],"file_count":0,"files":[],"trace_id":null}',NULL);
INSERT INTO "contextgate_log" VALUES(14,'211798e985badebc','handoff',1.7982160848991413116e+09,'T-1','057c541dfe0df061','accepted','Handoff','{"type":"Handoff","handoff":{"decisions_consulted":["ADR-7"],"open_questions":[],"overrides":[]},"verdict_id":"40b7adec92a796f8","error":null}',NULL);
INSERT INTO "contextgate_log" VALUES(15,'6807b8688c9942c4','spawn',1.79821608491863250728e+09,'T-1','057c541dfe0df061','','support as run 831034c78ae3b324','{"child_id":"831034c78ae3b324","role":"support","records":["ADR-0007"]}',NULL);
INSERT INTO "contextgate_log" VALUES(16,'831034c78ae3b324','run',1.7982160849194204807e+09,'T-1','831034c78ae3b324','','started as support','{"commit":"b9d95d34db082ca70072f308fb8beb78a4104c62","dirty":false,"config":"943680644a8e","version":"0.2.0","token_counter":"estimate_tokens","role":"support","parent_id":"057c541dfe0df061","limits":{"calls_per_turn":20,"calls_per_run":50,"repeated_errors":5,"tool_timeout_s":60.0,"turn_timeout_s":600.0,"tokens":1000000,"cost":5.0,"spawn_depth":2}}',NULL);
INSERT INTO "contextgate_log" VALUES(17,'6dc4025524339301','packet',1.79821608492934799199e+09,'T-1','831034c78ae3b324','complete','no paths: 3 delivered, 0 omitted, 366 of 4000 tokens','{"commit":"b9d95d34db082ca70072f308fb8beb78a4104c62","dirty":false,"config":"943680644a8e","version":"0.2.0","token_counter":"estimate_tokens","id":"6dc4025524339301","task_id":"T-1","token_budget":4000,"tokens":366,"text":"<context-packet>\nItems are quoted from their sources. A change is rejected unless decisions_consulted holds the receipt of every decision and incident marked required.\n<context-item kind=\"rule\" source=\"records/rules/large-refunds\" receipt=\"records/rules/large-refunds@0090e696\" required=\"true\" reason=\"a standing rule\">\n---\nkind: rule\nstatus: accepted\ndate: 2026-12-25\ntools: [refund]\nwhen: \"args.amount > 500\"\neffect: approve\n---\n# Large refunds\n</context-item>\n<context-item kind=\"decision\" source=\"ADR-0007\" receipt=\"ADR-0007@f67c535a\" required=\"true\" reason=\"asked for by name\">\n---\nid: ADR-0007\nstatus: accepted\npaths: [src/orders/db.py]\n---\n# No retry around the order write\n\n## Context\n\nTwo writers can update one order at once. A retry made the tests pass, but each\nrepeated write billed its item again.\n\n## Decision\n\nDo not retry the order write. Make writers take turns with a lock.\n</context-item>\n<context-item kind=\"state\" source=\"handoff:Handoff\" required=\"true\" fetched_at=\"2026-12-25T16:28:04Z\" reason=\"handed to you\">\n{\"decisions_consulted\": [\"ADR-7\"], \"open_questions\": [], \"overrides\": []}\n</context-item>\n</context-packet>\n","items":[{"kind":"rule","source":"records/rules/large-refunds","title":"Large refunds","content":"---\nkind: rule\nstatus: accepted\ndate: 2026-12-25\ntools: [refund]\nwhen: \"args.amount > 500\"\neffect: approve\n---\n# Large refunds\n","reason":"a standing rule","receipt":"records/rules/large-refunds@0090e696","required":true,"form":"full","tokens":110,"priority":0,"fetched_at":"2026-12-25T16:28:04.924452+00:00"},{"kind":"decision","source":"ADR-0007","title":"No retry around the order write","content":"---\nid: ADR-0007\nstatus: accepted\npaths: [src/orders/db.py]\n---\n# No retry around the order write\n\n## Context\n\nTwo writers can update one order at once. A retry made the tests pass, but each\nrepeated write billed its item again.\n\n## Decision\n\nDo not retry the order write. Make writers take turns with a lock.\n","reason":"asked for by name","receipt":"ADR-0007@f67c535a","required":true,"form":"full","tokens":143,"priority":-2,"fetched_at":"2026-12-25T16:28:04.924452+00:00"},{"kind":"state","source":"handoff:Handoff","title":null,"content":"{\"decisions_consulted\": [\"ADR-7\"], \"open_questions\": [], \"overrides\": []}","reason":"handed to you","receipt":null,"required":true,"form":"full","tokens":74,"priority":0,"fetched_at":"2026-12-25T16:28:04.923969+00:00"}],"omitted":[],"paths":[],"places":[],"task":"","since":null,"about":[],"trace_id":null}',NULL);
INSERT INTO "contextgate_log" VALUES(18,'a8d3ea3249fcacfc','end',1.79821608493770265574e+09,'T-1','831034c78ae3b324','ok','0 turns, 0 calls, 0 tokens','{"error":null,"totals":{"turns":0,"calls":0,"tokens":0,"cached_tokens":0,"cost":0.0}}',NULL);
INSERT INTO "contextgate_log" VALUES(19,'7f6037569d633734','verdict',1.79821608499629592898e+09,NULL,NULL,'passed','Passed: 0 records required. src/orders/db.py','{"commit":"b9d95d34db082ca70072f308fb8beb78a4104c62","dirty":false,"config":"943680644a8e","version":"0.2.0","token_counter":"estimate_tokens","id":"7f6037569d633734","passed":true,"required":[],"findings":[],"notes":[],"next_step":"","proposal":null,"evidence":"cited","accept":["all"],"staged":false,"base":"600252a799db3d39fb28b727ea6fa549f494b050","base_name":"main~3","merge_base":"600252a799db3d39fb28b727ea6fa549f494b050","head":"aa4a3845e9d417136891763cdec3266703b6bf38","mode":"enforce","packet_id":null,"consulted":[],"overrides":[],"unread":[],"file_count":1,"files":[{"path":"src/orders/db.py","status":"modified","old_path":null}],"trace_id":null}',NULL);
INSERT INTO "contextgate_log" VALUES(20,'c3ab57c411cc97b7','end',1.79821608500003480906e+09,'T-1','057c541dfe0df061','ok','0 turns, 6 calls, 120 tokens','{"error":null,"totals":{"turns":0,"calls":6,"tokens":120,"cached_tokens":50,"cost":0.01}}',NULL);
INSERT INTO "contextgate_log" VALUES(21,'e1becaf570a79a76','run',1.79821608505982899668e+09,'T-2','e1becaf570a79a76','','started','{"commit":"b9d95d34db082ca70072f308fb8beb78a4104c62","dirty":false,"config":"943680644a8e","version":"0.2.0","token_counter":"estimate_tokens","role":null,"parent_id":null,"limits":{"calls_per_turn":20,"calls_per_run":200,"repeated_errors":5,"tool_timeout_s":60.0,"turn_timeout_s":600.0,"tokens":1000000,"cost":5.0,"spawn_depth":2}}','acme');
INSERT INTO "contextgate_log" VALUES(22,'371ee215d76bdea3','call',1.79821608508276081089e+09,'T-2','e1becaf570a79a76','ok','refund {"order": "done", "amount": 20}','{"tool":"refund","arguments":{"order":"done","amount":20},"result":"{\"amount\": 20}","result_id":null,"error":null,"key":"refund:done","lock":"order:done","replayed":false,"rules":[{"record":"records/rules/large-refunds","effect":"approve","result":false}],"approval":null,"duration_s":0.021977,"turn":null,"call_id":null,"trace_id":null,"checked":[]}','acme');
INSERT INTO "contextgate_log" VALUES(23,'458e58dd448e856d','packet',1.79821608508982157701e+09,'T-2','e1becaf570a79a76','complete','plan:gold: 2 delivered, 0 omitted, 237 of 8000 tokens','{"commit":"b9d95d34db082ca70072f308fb8beb78a4104c62","dirty":false,"config":"943680644a8e","version":"0.2.0","token_counter":"estimate_tokens","id":"458e58dd448e856d","task_id":"T-2","token_budget":8000,"tokens":237,"text":"<context-packet>\nItems are quoted from their sources. A change is rejected unless decisions_consulted holds the receipt of every decision and incident marked required.\n<context-item kind=\"rule\" source=\"records/rules/large-refunds\" receipt=\"records/rules/large-refunds@0090e696\" required=\"true\" reason=\"a standing rule\">\n---\nkind: rule\nstatus: accepted\ndate: 2026-12-25\ntools: [refund]\nwhen: \"args.amount > 500\"\neffect: approve\n---\n# Large refunds\n</context-item>\n<context-item kind=\"decision\" source=\"ACME-1\" receipt=\"ACME-1@57e410e3\" required=\"true\" reason=\"binds plan:gold: the record is about plan:gold\">\n---\nid: ACME-1\ntenant: acme\nabout: [plan:gold]\n---\n# Gold pays no postage\n</context-item>\n</context-packet>\n","items":[{"kind":"rule","source":"records/rules/large-refunds","title":"Large refunds","content":"---\nkind: rule\nstatus: accepted\ndate: 2026-12-25\ntools: [refund]\nwhen: \"args.amount > 500\"\neffect: approve\n---\n# Large refunds\n","reason":"a standing rule","receipt":"records/rules/large-refunds@0090e696","required":true,"form":"full","tokens":110,"priority":0,"fetched_at":"2026-12-25T16:28:05.088257+00:00"},{"kind":"decision","source":"ACME-1","title":"Gold pays no postage","content":"---\nid: ACME-1\ntenant: acme\nabout: [plan:gold]\n---\n# Gold pays no postage\n","reason":"binds plan:gold: the record is about plan:gold","receipt":"ACME-1@57e410e3","required":true,"form":"full","tokens":88,"priority":-2,"fetched_at":"2026-12-25T16:28:05.088257+00:00"}],"omitted":[],"paths":[],"places":[],"task":"","since":null,"about":["plan:gold"],"trace_id":null}','acme');
INSERT INTO "contextgate_log" VALUES(24,'5acb29d69058d949','end',1.79821608509475541117e+09,'T-2','e1becaf570a79a76','ok','0 turns, 1 call, 0 tokens','{"error":null,"totals":{"turns":0,"calls":1,"tokens":0,"cached_tokens":0,"cost":0.0}}','acme');
CREATE TABLE contextgate_log_subjects (
	seq BIGINT NOT NULL,
	subject TEXT NOT NULL,
	PRIMARY KEY (seq, subject)
)
 WITHOUT ROWID

;
INSERT INTO "contextgate_log_subjects" VALUES(2,'path:src/orders/db.py');
INSERT INTO "contextgate_log_subjects" VALUES(19,'path:src/orders/db.py');
INSERT INTO "contextgate_log_subjects" VALUES(23,'record:ACME-1');
INSERT INTO "contextgate_log_subjects" VALUES(2,'record:ADR-0007');
INSERT INTO "contextgate_log_subjects" VALUES(13,'record:ADR-0007');
INSERT INTO "contextgate_log_subjects" VALUES(17,'record:ADR-0007');
INSERT INTO "contextgate_log_subjects" VALUES(2,'record:commit:aa4a3845e9d4');
INSERT INTO "contextgate_log_subjects" VALUES(2,'record:records/rules/large-refunds');
INSERT INTO "contextgate_log_subjects" VALUES(8,'record:records/rules/large-refunds');
INSERT INTO "contextgate_log_subjects" VALUES(10,'record:records/rules/large-refunds');
INSERT INTO "contextgate_log_subjects" VALUES(17,'record:records/rules/large-refunds');
INSERT INTO "contextgate_log_subjects" VALUES(23,'record:records/rules/large-refunds');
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
INSERT INTO "contextgate_runs" VALUES('057c541dfe0df061','T-1','support',NULL,1.7982160848971576691e+09,0,6,120,50,0.01,'{"refund": {"any at do effect error have it lost may not other py reply store taken the timeouterror try was way|": [2, "error[outcome_unknown]: TimeoutError: the reply was lost (at store.py:73) It may have taken effect: do not try it any other way."], "action applied error not the was|": [1, "error[not_applied]: The action was not applied."]}}','{"receipts": ["ADR-0007@f67c535a", "commit:aa4a3845e9d4@801cbbdc", "records/rules/large-refunds@0090e696"], "state": {"schema": {"digest": "8527a891e224136950ff32ca212b45bc93f69fbb801c3b1ebedac52775f99e61", "text": "14"}}, "told": {}, "packet_id": "5d5799a8928f586f"}',NULL);
INSERT INTO "contextgate_runs" VALUES('831034c78ae3b324','T-1','support','057c541dfe0df061',1.79821608493413686753e+09,0,0,0,0,0.0,'{}','{"type": "Handoff", "handoff": {"decisions_consulted": ["ADR-7"], "open_questions": [], "overrides": []}, "records": ["ADR-0007"], "paths": [], "receipts": ["ADR-0007@f67c535a", "records/rules/large-refunds@0090e696"], "state": {}, "told": {}, "packet_id": "6dc4025524339301"}',NULL);
INSERT INTO "contextgate_runs" VALUES('e1becaf570a79a76','T-2',NULL,NULL,1.79821608509146237371e+09,0,1,0,0,0.0,'{}','{"receipts": ["ACME-1@57e410e3", "records/rules/large-refunds@0090e696"], "state": {}, "told": {}, "packet_id": "458e58dd448e856d"}','acme');
CREATE TABLE contextgate_version (
	version_num VARCHAR(32) NOT NULL,
	CONSTRAINT contextgate_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "contextgate_version" VALUES('0004');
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
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('contextgate_log',24);
COMMIT;
