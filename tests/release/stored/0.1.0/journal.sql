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
INSERT INTO "contextgate_approvals" VALUES('afe4a4fb5c6aac14','865d490c413a61ae87b48d517edc9525','granted','refund','refund:granted','{"order": "granted", "amount": 900}','records/rules/large-refunds','T-1','96738456dbe01292',1.79818163101622939111e+09,'test',NULL,2.11354163103383612624e+09);
INSERT INTO "contextgate_approvals" VALUES('c2507a108fa3592b','328ebe3f9f115b8f7ebd59e978a27742','pending','refund','refund:pending','{"order": "pending", "amount": 900}','records/rules/large-refunds','T-1','96738456dbe01292',1.79818163102756738667e+09,NULL,NULL,NULL);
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
INSERT INTO "contextgate_ledger" VALUES(1,X'CB64BD364AB74BA615D1285F4C77E5D1A7354B39',2467711637886308180,1798181630.701,1798181630.706,'done',0,NULL,'refund:done','order:done','T-1','96738456dbe01292','6dee3db8995f93c81fe406c55c274bd8','[[[1,"ada1e3ed2b41b12a",["host",17464,"3d1219c7c4c5404aaa","950e0dac-1f5d-475a","/home/user/shop/.git/contextgate/journal.db-owners/7c07deec716b18dc5c88dca3.lock",2277559],"6dee3db8995f93c81fe406c55c274bd8",60,30,0,null,1798181630.703,1798181630.705,"returned",null]],[],null]','{"order": "done", "amount": 10, "@action": "refund"}','{"amount":10}');
INSERT INTO "contextgate_ledger" VALUES(2,X'162FD357C1195ACCFAFDABE49BA85CE522FAD9CE',2402700399577029043,1798181630.71,1798181630.712,'in_doubt',0,X'9E501850BE0427D2C045DC811DC867175F58A628','refund:lost','order:lost','T-1','96738456dbe01292','0264a608dcc5951cce3ba534471d0d02','[[[1,"193d5871d6db8540",["host",17464,"3d1219c7c4c5404aaa","950e0dac-1f5d-475a","/home/user/shop/.git/contextgate/journal.db-owners/7c07deec716b18dc5c88dca3.lock",2277559],"0264a608dcc5951cce3ba534471d0d02",60,30,0,null,1798181630.711,1e+18,"raised","TimeoutError: the reply was lost"]],[],null]','{"order": "lost", "amount": 10, "@action": "refund"}',NULL);
INSERT INTO "contextgate_ledger" VALUES(3,X'66E3B1FEFCDF9B6F3F14A6E20D1614F18BCC774D',3271420106875795583,1798181630.719,1798181631.007,'done',0,NULL,'refund:settled','order:settled','T-1','96738456dbe01292','383ae48b078b250466af194c23915f68','[[[1,"50d23bf160cd7a4b",["host",17464,"3d1219c7c4c5404aaa","950e0dac-1f5d-475a","/home/user/shop/.git/contextgate/journal.db-owners/7c07deec716b18dc5c88dca3.lock",2277559],"383ae48b078b250466af194c23915f68",60,30,0,null,1798181630.719,1798181630.738,"raised","TimeoutError: the reply was lost"]],[[1,"done","test","Seen",false,1e+18]],null]','{"order": "settled", "amount": 10, "@action": "refund"}','{"amount":10}');
INSERT INTO "contextgate_ledger" VALUES(4,X'03E175B5966261283B0EA6A835D3B9135C340FED',500606063624709757,1798181630.746,1798181631.002,'failed',0,NULL,'refund:refused','order:refused','T-1','96738456dbe01292','a56f468b8a0d11c6ba523b2278c16dbc','[[[1,"40c6a09321f88982",["host",17464,"3d1219c7c4c5404aaa","950e0dac-1f5d-475a","/home/user/shop/.git/contextgate/journal.db-owners/7c07deec716b18dc5c88dca3.lock",2277559],"a56f468b8a0d11c6ba523b2278c16dbc",60,30,0,null,1798181630.747,1798181630.748,"not_applied","NotApplied: The action was not applied."],[2,"5e68208a62b8e66c",["host",17464,"3d1219c7c4c5404aaa","950e0dac-1f5d-475a","/home/user/shop/.git/contextgate/journal.db-owners/7c07deec716b18dc5c88dca3.lock",2277559],"a56f468b8a0d11c6ba523b2278c16dbc",60,30,0,null,1798181630.804,1798181630.806,"not_applied","NotApplied: The action was not applied."],[3,"e2a887468dca0df1",["host",17464,"3d1219c7c4c5404aaa","950e0dac-1f5d-475a","/home/user/shop/.git/contextgate/journal.db-owners/7c07deec716b18dc5c88dca3.lock",2277559],"a56f468b8a0d11c6ba523b2278c16dbc",60,30,0,null,1798181631.001,1e+18,"not_applied","NotApplied: The action was not applied."]],[],null]','{"order": "refused", "amount": 10, "@action": "refund"}',NULL);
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
INSERT INTO "contextgate_log" VALUES(1,'96738456dbe01292','run',1.79818163057940173148e+09,'T-1','96738456dbe01292','','started as support','{"role":"support","parent_id":null,"limits":{"calls_per_turn":20,"calls_per_run":50,"repeated_errors":5,"tool_timeout_s":60.0,"turn_timeout_s":600.0,"tokens":1000000,"cost":5.0,"spawn_depth":2},"commit":"54a34b232d1209cd76d93a84680ae927259bcf81","dirty":false,"config":"06acc29341b7","version":"0.1.0","token_counter":"estimate_tokens"}');
INSERT INTO "contextgate_log" VALUES(2,'f083e0b04f9947bc','packet',1798181630.65224,'T-1','96738456dbe01292','complete','src/orders/db.py: 4 delivered, 0 omitted, 570 of 4000 tokens','{"id":"f083e0b04f9947bc","task_id":"T-1","token_budget":4000,"tokens":570,"text":"<context-packet>\nItems are quoted from their sources. A change is rejected unless decisions_consulted holds the receipt of every decision and incident marked required.\n<context-item kind=\"rule\" source=\"records/rules/large-refunds\" receipt=\"records/rules/large-refunds@0090e696\" required=\"true\" reason=\"a standing rule\">\n---\nkind: rule\nstatus: accepted\ndate: 2026-12-25\ntools: [refund]\nwhen: \"args.amount > 500\"\neffect: approve\n---\n# Large refunds\n</context-item>\n<context-item kind=\"decision\" source=\"ADR-0007\" receipt=\"ADR-0007@f67c535a\" required=\"true\" reason=\"binds src/orders/db.py: the record declares src/orders/db.py\">\n---\nid: ADR-0007\nstatus: accepted\npaths: [src/orders/db.py]\n---\n# No retry around the order write\n\n## Context\n\nTwo writers can update one order at once. A retry made the tests pass, but each\nrepeated write billed its item again.\n\n## Decision\n\nDo not retry the order write. Make writers take turns with a lock.\n</context-item>\n<context-item kind=\"history\" source=\"commit:aa4a3845e9d4\" receipt=\"commit:aa4a3845e9d4@23d4375d\" reason=\"about src/orders/db.py: a revert changed src/orders/db.py\">\nRevert \"Retry the order write\"\n\nThe retry hid a race between two writers, and items were billed twice.\n\nRemoved from src/orders/db.py:\n-MAX_ATTEMPTS = 5\n-BACKOFF_SECONDS = 0.01\n-    for attempt in range(MAX_ATTEMPTS):\n-        try:\n-            return write_order(store, order_id, item)\n-        except Conflict:\n-            time.sleep(BACKOFF_SECONDS * 2**attempt)\n-    raise Conflict(f\"gave up on order {order_id}\")\n</context-item>\n<context-item kind=\"state\" source=\"schema\" fetched_at=\"2026-12-25T06:53:50Z\" reason=\"live state\">\n14\n</context-item>\n</context-packet>\n","items":[{"kind":"rule","source":"records/rules/large-refunds","title":"Large refunds","content":"---\nkind: rule\nstatus: accepted\ndate: 2026-12-25\ntools: [refund]\nwhen: \"args.amount > 500\"\neffect: approve\n---\n# Large refunds\n","reason":"a standing rule","receipt":"records/rules/large-refunds@0090e696","required":true,"form":"full","tokens":107,"fetched_at":"2026-12-25T06:53:50.650747+00:00"},{"kind":"decision","source":"ADR-0007","title":"No retry around the order write","content":"---\nid: ADR-0007\nstatus: accepted\npaths: [src/orders/db.py]\n---\n# No retry around the order write\n\n## Context\n\nTwo writers can update one order at once. A retry made the tests pass, but each\nrepeated write billed its item again.\n\n## Decision\n\nDo not retry the order write. Make writers take turns with a lock.\n","reason":"binds src/orders/db.py: the record declares src/orders/db.py","receipt":"ADR-0007@f67c535a","required":true,"form":"full","tokens":160,"fetched_at":"2026-12-25T06:53:50.650747+00:00"},{"kind":"history","source":"commit:aa4a3845e9d4","title":"Revert \"Retry the order write\"","content":"Revert \"Retry the order write\"\n\nThe retry hid a race between two writers, and items were billed twice.\n\nRemoved from src/orders/db.py:\n-MAX_ATTEMPTS = 5\n-BACKOFF_SECONDS = 0.01\n-    for attempt in range(MAX_ATTEMPTS):\n-        try:\n-            return write_order(store, order_id, item)\n-        except Conflict:\n-            time.sleep(BACKOFF_SECONDS * 2**attempt)\n-    raise Conflict(f\"gave up on order {order_id}\")","reason":"about src/orders/db.py: a revert changed src/orders/db.py","receipt":"commit:aa4a3845e9d4@23d4375d","required":false,"form":"full","tokens":215,"fetched_at":"2026-12-25T06:53:50.650747+00:00"},{"kind":"state","source":"schema","title":null,"content":"14","reason":"live state","receipt":null,"required":false,"form":"full","tokens":48,"fetched_at":"2026-12-25T06:53:50.650954+00:00"}],"omitted":[],"paths":["src/orders/db.py"],"commit":"54a34b232d1209cd76d93a84680ae927259bcf81","dirty":false,"config":"06acc29341b7","version":"0.1.0","token_counter":"estimate_tokens","trace_id":null}');
INSERT INTO "contextgate_log" VALUES(3,'eabb15257b835706','call',1.79818163070731043811e+09,'T-1','96738456dbe01292','ok','refund {"order": "done", "amount": 10}','{"tool":"refund","arguments":{"order":"done","amount":10},"result":"{\"amount\": 10}","result_id":null,"key":"refund:done","lock":"order:done","replayed":false,"rules":[{"record":"records/rules/large-refunds","effect":"approve","result":false}],"approval":null,"duration_s":0.051282,"turn":null,"call_id":null,"trace_id":null}');
INSERT INTO "contextgate_log" VALUES(4,'e4521623ffc968a3','call',1.79818163071636033054e+09,'T-1','96738456dbe01292','in_doubt','refund {"order": "lost", "amount": 10}: error[outcome_unknown]: TimeoutError: the reply was lost (at store.py:65) It may have taken effect: do not try it any other way.','{"tool":"refund","arguments":{"order":"lost","amount":10},"error":{"code":"outcome_unknown","message":"error[outcome_unknown]: TimeoutError: the reply was lost (at store.py:65)\nIt may have taken effect: do not try it any other way.","details":{}},"key":"refund:lost","lock":"order:lost","replayed":false,"rules":[{"record":"records/rules/large-refunds","effect":"approve","result":false}],"approval":null,"duration_s":0.007677,"turn":null,"call_id":null,"trace_id":null}');
INSERT INTO "contextgate_log" VALUES(5,'169ff682178156dd','call',1.79818163074354743957e+09,'T-1','96738456dbe01292','in_doubt','refund {"order": "settled", "amount": 10}: error[outcome_unknown]: TimeoutError: the reply was lost (at store.py:65) It may have taken effect: do not try it any other way.','{"tool":"refund","arguments":{"order":"settled","amount":10},"error":{"code":"outcome_unknown","message":"error[outcome_unknown]: TimeoutError: the reply was lost (at store.py:65)\nIt may have taken effect: do not try it any other way.","details":{}},"key":"refund:settled","lock":"order:settled","replayed":false,"rules":[{"record":"records/rules/large-refunds","effect":"approve","result":false}],"approval":null,"duration_s":0.026217,"turn":null,"call_id":null,"trace_id":null}');
INSERT INTO "contextgate_log" VALUES(6,'f03a050be888092d','call',1.79818163100581717489e+09,'T-1','96738456dbe01292','failed','refund {"order": "refused", "amount": 10}: error[not_applied]: The action was not applied.','{"tool":"refund","arguments":{"order":"refused","amount":10},"error":{"code":"not_applied","message":"error[not_applied]: The action was not applied.","details":{}},"key":"refund:refused","lock":"order:refused","replayed":false,"rules":[{"record":"records/rules/large-refunds","effect":"approve","result":false}],"approval":null,"duration_s":0.261315,"turn":null,"call_id":null,"trace_id":null}');
INSERT INTO "contextgate_log" VALUES(7,'ae58c4fbf4e765d6','approval',1.79818163102109432219e+09,'T-1','96738456dbe01292','pending','afe4a4fb5c6aac14 for refund:granted: pending under records/rules/large-refunds','{"id":"afe4a4fb5c6aac14","state":"pending","tool":"refund","key":"refund:granted","arguments":{"order":"granted","amount":900},"rule":"records/rules/large-refunds","task_id":"T-1","run_id":"96738456dbe01292","requested_at":"2026-12-25T06:53:51.016229+00:00","by":null,"reason":null,"expires_at":null}');
INSERT INTO "contextgate_log" VALUES(8,'e6fd5679cf2db7a8','call',1.79818163102260565764e+09,'T-1','96738456dbe01292','refused','refund {"order": "granted", "amount": 900}: error[approval_pending]: This call to `refund` needs a person''s approval under records/rules/large-refunds: Large refunds. Nothing was done. Once approval…','{"tool":"refund","arguments":{"order":"granted","amount":900},"error":{"code":"approval_pending","message":"error[approval_pending]: This call to `refund` needs a person''s approval under records/rules/large-refunds: Large refunds. Nothing was done. Once approval afe4a4fb5c6aac14 is granted, make the same call again.","details":{"id":"afe4a4fb5c6aac14"}},"key":"refund:granted","lock":"order:granted","replayed":false,"rules":[{"record":"records/rules/large-refunds","effect":"approve","result":true}],"approval":null,"duration_s":0.014359,"turn":null,"call_id":null,"trace_id":null}');
INSERT INTO "contextgate_log" VALUES(9,'b544dcfd37bfdf6b','approval',1.79818163103070211405e+09,'T-1','96738456dbe01292','pending','c2507a108fa3592b for refund:pending: pending under records/rules/large-refunds','{"id":"c2507a108fa3592b","state":"pending","tool":"refund","key":"refund:pending","arguments":{"order":"pending","amount":900},"rule":"records/rules/large-refunds","task_id":"T-1","run_id":"96738456dbe01292","requested_at":"2026-12-25T06:53:51.027567+00:00","by":null,"reason":null,"expires_at":null}');
INSERT INTO "contextgate_log" VALUES(10,'33fd494482e824d4','call',1.79818163103203368185e+09,'T-1','96738456dbe01292','refused','refund {"order": "pending", "amount": 900}: error[approval_pending]: This call to `refund` needs a person''s approval under records/rules/large-refunds: Large refunds. Nothing was done. Once approval…','{"tool":"refund","arguments":{"order":"pending","amount":900},"error":{"code":"approval_pending","message":"error[approval_pending]: This call to `refund` needs a person''s approval under records/rules/large-refunds: Large refunds. Nothing was done. Once approval c2507a108fa3592b is granted, make the same call again.","details":{"id":"c2507a108fa3592b"}},"key":"refund:pending","lock":"order:pending","replayed":false,"rules":[{"record":"records/rules/large-refunds","effect":"approve","result":true}],"approval":null,"duration_s":0.007911,"turn":null,"call_id":null,"trace_id":null}');
INSERT INTO "contextgate_log" VALUES(11,'9f4a97aed214c008','approval',1.79818163103758096692e+09,'T-1','96738456dbe01292','granted','afe4a4fb5c6aac14 for refund:granted: granted by test','{"id":"afe4a4fb5c6aac14","state":"granted","tool":"refund","key":"refund:granted","arguments":{"order":"granted","amount":900},"rule":"records/rules/large-refunds","task_id":"T-1","run_id":"96738456dbe01292","requested_at":"2026-12-25T06:53:51.016229+00:00","by":"test","reason":null,"expires_at":"2036-12-22T06:53:51.033836+00:00"}');
INSERT INTO "contextgate_log" VALUES(12,'b7b827bc867bb57b','usage',1.79818163103887224195e+09,'T-1','96738456dbe01292','','100 tokens in (50 cached), 20 out, cost 0.01','{"input_tokens":100,"output_tokens":20,"cached_tokens":50,"cost":0.01,"model":null}');
INSERT INTO "contextgate_log" VALUES(13,'6099fb30a9a0b4c2','verdict',1.79818163106276607517e+09,'T-1','96738456dbe01292','passed','Passed: 0 records required.','{"id":"6099fb30a9a0b4c2","passed":true,"required":[],"findings":[],"notes":["Nothing has changed since main."],"next_step":"","proposal":{"decisions_consulted":["ADR-7"],"open_questions":[],"overrides":[],"packet_id":"f083e0b04f9947bc"},"evidence":"receipt","accept":[],"staged":false,"trace_id":null,"commit":"54a34b232d1209cd76d93a84680ae927259bcf81","dirty":false,"config":"06acc29341b7","version":"0.1.0","token_counter":"estimate_tokens","base":"54a34b232d1209cd76d93a84680ae927259bcf81","base_name":"main","merge_base":"54a34b232d1209cd76d93a84680ae927259bcf81","head":null,"mode":"enforce","packet_id":"f083e0b04f9947bc","consulted":["ADR-7"],"overrides":[],"unread":[],"file_count":0,"files":[]}');
INSERT INTO "contextgate_log" VALUES(14,'21dd525226617a8c','handoff',1.7981816310652997494e+09,'T-1','96738456dbe01292','accepted','Handoff','{"type":"Handoff","handoff":{"decisions_consulted":["ADR-7"],"open_questions":[],"overrides":[]},"verdict_id":"6099fb30a9a0b4c2"}');
INSERT INTO "contextgate_log" VALUES(15,'6b8ed4a461e039d5','spawn',1.79818163107031226159e+09,'T-1','96738456dbe01292','','support as run caa5f9402ea10aad','{"child_id":"caa5f9402ea10aad","role":"support","records":["ADR-0007"]}');
INSERT INTO "contextgate_log" VALUES(16,'caa5f9402ea10aad','run',1.79818163107127285006e+09,'T-1','caa5f9402ea10aad','','started as support','{"role":"support","parent_id":"96738456dbe01292","limits":{"calls_per_turn":20,"calls_per_run":50,"repeated_errors":5,"tool_timeout_s":60.0,"turn_timeout_s":600.0,"tokens":1000000,"cost":5.0,"spawn_depth":2},"commit":"54a34b232d1209cd76d93a84680ae927259bcf81","dirty":false,"config":"06acc29341b7","version":"0.1.0","token_counter":"estimate_tokens"}');
INSERT INTO "contextgate_log" VALUES(17,'12adb787ca59fcb4','packet',1.79818163107398176197e+09,'T-1','caa5f9402ea10aad','complete','no paths: 3 delivered, 0 omitted, 366 of 4000 tokens','{"id":"12adb787ca59fcb4","task_id":"T-1","token_budget":4000,"tokens":366,"text":"<context-packet>\nItems are quoted from their sources. A change is rejected unless decisions_consulted holds the receipt of every decision and incident marked required.\n<context-item kind=\"rule\" source=\"records/rules/large-refunds\" receipt=\"records/rules/large-refunds@0090e696\" required=\"true\" reason=\"a standing rule\">\n---\nkind: rule\nstatus: accepted\ndate: 2026-12-25\ntools: [refund]\nwhen: \"args.amount > 500\"\neffect: approve\n---\n# Large refunds\n</context-item>\n<context-item kind=\"decision\" source=\"ADR-0007\" receipt=\"ADR-0007@f67c535a\" required=\"true\" reason=\"asked for by name\">\n---\nid: ADR-0007\nstatus: accepted\npaths: [src/orders/db.py]\n---\n# No retry around the order write\n\n## Context\n\nTwo writers can update one order at once. A retry made the tests pass, but each\nrepeated write billed its item again.\n\n## Decision\n\nDo not retry the order write. Make writers take turns with a lock.\n</context-item>\n<context-item kind=\"state\" source=\"handoff:Handoff\" required=\"true\" fetched_at=\"2026-12-25T06:53:51Z\" reason=\"handed to you\">\n{\"decisions_consulted\": [\"ADR-7\"], \"open_questions\": [], \"overrides\": []}\n</context-item>\n</context-packet>\n","items":[{"kind":"rule","source":"records/rules/large-refunds","title":"Large refunds","content":"---\nkind: rule\nstatus: accepted\ndate: 2026-12-25\ntools: [refund]\nwhen: \"args.amount > 500\"\neffect: approve\n---\n# Large refunds\n","reason":"a standing rule","receipt":"records/rules/large-refunds@0090e696","required":true,"form":"full","tokens":107,"fetched_at":"2026-12-25T06:53:51.072702+00:00"},{"kind":"decision","source":"ADR-0007","title":"No retry around the order write","content":"---\nid: ADR-0007\nstatus: accepted\npaths: [src/orders/db.py]\n---\n# No retry around the order write\n\n## Context\n\nTwo writers can update one order at once. A retry made the tests pass, but each\nrepeated write billed its item again.\n\n## Decision\n\nDo not retry the order write. Make writers take turns with a lock.\n","reason":"asked for by name","receipt":"ADR-0007@f67c535a","required":true,"form":"full","tokens":143,"fetched_at":"2026-12-25T06:53:51.072702+00:00"},{"kind":"state","source":"handoff:Handoff","title":null,"content":"{\"decisions_consulted\": [\"ADR-7\"], \"open_questions\": [], \"overrides\": []}","reason":"handed to you","receipt":null,"required":true,"form":"full","tokens":74,"fetched_at":"2026-12-25T06:53:51.072495+00:00"}],"omitted":[],"paths":[],"commit":"54a34b232d1209cd76d93a84680ae927259bcf81","dirty":false,"config":"06acc29341b7","version":"0.1.0","token_counter":"estimate_tokens","trace_id":null}');
INSERT INTO "contextgate_log" VALUES(18,'726b92aadc4b51cb','end',1.79818163107627034189e+09,'T-1','caa5f9402ea10aad','ok','0 turns, 0 calls, 0 tokens','{"error":null,"totals":{"turns":0,"calls":0,"tokens":0,"cached_tokens":0,"cost":0.0}}');
INSERT INTO "contextgate_log" VALUES(19,'2db330df590819c4','verdict',1.79818163110388040543e+09,NULL,NULL,'passed','Passed: 0 records required. src/orders/db.py','{"id":"2db330df590819c4","passed":true,"required":[],"findings":[],"notes":[],"next_step":"","proposal":null,"evidence":"cited","accept":["all"],"staged":false,"trace_id":null,"commit":"54a34b232d1209cd76d93a84680ae927259bcf81","dirty":false,"config":"06acc29341b7","version":"0.1.0","token_counter":"estimate_tokens","base":"600252a799db3d39fb28b727ea6fa549f494b050","base_name":"main~3","merge_base":"600252a799db3d39fb28b727ea6fa549f494b050","head":"aa4a3845e9d417136891763cdec3266703b6bf38","mode":"enforce","packet_id":null,"consulted":[],"overrides":[],"unread":[],"file_count":1,"files":[{"path":"src/orders/db.py","status":"modified","old_path":null}]}');
INSERT INTO "contextgate_log" VALUES(20,'dee0335e5e48e02b','end',1.79818163110591793061e+09,'T-1','96738456dbe01292','ok','0 turns, 6 calls, 120 tokens','{"error":null,"totals":{"turns":0,"calls":6,"tokens":120,"cached_tokens":50,"cost":0.01}}');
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
INSERT INTO "contextgate_runs" VALUES('96738456dbe01292','T-1','support',NULL,1.79818163106453895571e+09,0,6,120,50,0.01,'{"refund": {"any at do effect error have it lost may not other py reply store taken the timeouterror try was way|": [2, "error[outcome_unknown]: TimeoutError: the reply was lost (at store.py:65) It may have taken effect: do not try it any other way."], "action applied error not the was|": [1, "error[not_applied]: The action was not applied."]}}','{"receipts": ["ADR-0007@f67c535a", "commit:aa4a3845e9d4@23d4375d", "records/rules/large-refunds@0090e696"], "state": {"schema": {"digest": "8527a891e224136950ff32ca212b45bc93f69fbb801c3b1ebedac52775f99e61", "text": "14"}}, "packet_id": "f083e0b04f9947bc"}');
INSERT INTO "contextgate_runs" VALUES('caa5f9402ea10aad','T-1','support','96738456dbe01292',1.7981816310754010677e+09,0,0,0,0,0.0,'{}','{"type": "Handoff", "handoff": {"decisions_consulted": ["ADR-7"], "open_questions": [], "overrides": []}, "records": ["ADR-0007"], "paths": [], "receipts": ["ADR-0007@f67c535a", "records/rules/large-refunds@0090e696"], "state": {}, "packet_id": "12adb787ca59fcb4"}');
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
