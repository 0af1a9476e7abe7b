"""A few values for every parameter of every family that continues."""

import numpy as np
from sklearn.linear_model import LinearRegression
from sklearn.tree import ExtraTreeClassifier, ExtraTreeRegressor

T, F = True, False
#: They change what is printed, or are replaced by the race's validation. Other tests cover them.
SKLEARN_UNDRAWN = "verbose verbose_interval early_stopping validation_fraction scoring random_state"

SKLEARN = {
    "warm_start": [T],
    "n_jobs": [1],
    "fit_intercept": [F],
    "class_weight": ["balanced", {0: 2.0, 1: 1.0, 2: 0.5}],
    "alpha": [0.01, 0.3],
    "l1_ratio": [0.5],
    "C": [0.1],
    "nu": [0.2],
    "penalty": ["l1", "elasticnet", None],
    "average": [T, 100],
    "eta0": [0.02],
    "power_t": [0.3],
    "epsilon": [0.01],
    "shuffle": [F],
    "hidden_layer_sizes": [(4, 3)],
    "activation": ["tanh"],
    "batch_size": [32],
    "learning_rate_init": [0.02],
    "momentum": [0.5],
    "nesterovs_momentum": [F],
    "beta_1": [0.5],
    "beta_2": [0.9],
    "max_fun": [7],
    "dual": [T],
    "intercept_scaling": [2.0],
    "multi_class": ["ovr"],
    "power": [1.5],
    "link": ["log"],
    "precompute": [T],
    "copy_X": [F],
    "positive": [T],
    "selection": ["random"],
    "n_components": [3],
    "covariance_type": ["diag", "tied"],
    "reg_covar": [0.1],
    "n_init": [3],
    "init_params": ["random_from_data"],
    "weights_init": [[0.3, 0.7]],
    "means_init": [np.eye(2, 6)],
    "precisions_init": [np.stack([np.eye(6)] * 2)],
    "weight_concentration_prior_type": ["dirichlet_distribution"],
    "weight_concentration_prior": [2.0],
    "mean_precision_prior": [2.0],
    "mean_prior": [np.ones(6)],
    "degrees_of_freedom_prior": [9.0],
    "covariance_prior": [np.eye(6)],
    "n_estimators": [5],
    "max_iter": [5],
    "criterion": ["entropy", "absolute_error"],
    "max_depth": [2],
    "min_samples_split": [10],
    "min_samples_leaf": [7],
    "min_weight_fraction_leaf": [0.1],
    "max_features": [0.5],
    "max_leaf_nodes": [5],
    "min_impurity_decrease": [0.01],
    "ccp_alpha": [0.01],
    "bootstrap": [T, F],
    "bootstrap_features": [T],
    "oob_score": [T],
    "max_samples": [0.6],
    "monotonic_cst": [[1, 0, 0, 0, 0, -1]],
    "sparse_output": [F],
    "estimator": [ExtraTreeClassifier(), ExtraTreeRegressor()],
    "subsample": [0.6],
    "init": ["zero", LinearRegression()],
    "quantile": [0.3],
    "l2_regularization": [3.0],
    "max_bins": [16],
    "categorical_features": [[5]],
    "interaction_cst": ["pairwise"],
    "tol": [1e-9],
    "n_iter_no_change": [50],
    "loss": [
        *("log_loss", "modified_huber", "squared_hinge", "huber", "epsilon_insensitive"),
        *("absolute_error", "quantile", "poisson", "gamma", "exponential"),
    ],
    "learning_rate": ["constant", "invscaling", "adaptive", "optimal", "pa1", "pa2", 0.3],
    "solver": ["sgd", "lbfgs", "newton-cholesky", "newton-cg", "sag", "saga", "liblinear"],
}

#: By main name. Each is drawn under any of its aliases.
LIGHTGBM = {
    "class_weight": ["balanced"],
    "importance_type": ["gain"],
    "boosting": ["dart", "goss"],
    "objective": ["huber", "poisson", "fair", "tweedie", "quantile", "multiclassova"],
    "learning_rate": [0.3],
    "num_leaves": [4],
    "max_depth": [2],
    "min_data_in_leaf": [3],
    "min_sum_hessian_in_leaf": [4.0],
    "min_gain_to_split": [0.5],
    "lambda_l1": [1.0],
    "lambda_l2": [5.0],
    "max_delta_step": [0.1],
    "path_smooth": [2.0],
    "extra_trees": [T],
    "min_data_per_group": [5],
    "max_cat_threshold": [2],
    "cat_l2": [1.0],
    "cat_smooth": [1.0],
    "max_cat_to_onehot": [2],
    "monotone_constraints": [[1, 0, 0, 0, -1, 0]],
    "monotone_constraints_method": ["advanced"],
    "monotone_penalty": [1.0],
    "interaction_constraints": [[[0, 1], [2, 3, 4, 5]]],
    "bagging_fraction": [0.6],
    "bagging_freq": [1, 3],
    "pos_bagging_fraction": [0.6],
    "neg_bagging_fraction": [0.6],
    "feature_fraction": [0.5],
    "feature_fraction_bynode": [0.5],
    "data_sample_strategy": ["goss"],
    "top_rate": [0.4],
    "other_rate": [0.3],
    **{f"{what}_seed": [7] for what in ("bagging", "feature_fraction", "extra", "data_random")},
    **{f"{what}_seed": [7] for what in ("drop", "objective")},
    "max_bin": [7],
    "max_bin_by_feature": [[3, 5, 7, 9, 11, 13]],
    "min_data_in_bin": [20],
    "bin_construct_sample_cnt": [50],
    "feature_pre_filter": [F],
    "use_missing": [F],
    "zero_as_missing": [T],
    "enable_bundle": [F],
    "is_enable_sparse": [F],
    "is_unbalance": [T],
    "scale_pos_weight": [3.0],
    "sigmoid": [2.0],
    "boost_from_average": [F],
    "alpha": [0.3],
    "fair_c": [0.3],
    "poisson_max_delta_step": [0.3],
    "tweedie_variance_power": [1.2],
    "deterministic": [T],
    "force_row_wise": [T],
    "force_col_wise": [T],
    "histogram_pool_size": [1.0],
    "metric": ["l1"],
    "first_metric_only": [T],
    "linear_tree": [T],
    "reg_sqrt": [T],
    "use_quantized_grad": [T],
    "cegb_penalty_split": [0.001],
    "feature_contri": [[1, 0.5, 1, 1, 1, 0.1]],
    "pred_early_stop": [T],
    "pred_early_stop_freq": [1],
    "pred_early_stop_margin": [0.5],
    "num_iteration_predict": [2],
}
#: Those of files, clusters, GPUs, rankers, DART and `predict`, and what other tests cover.
LIGHTGBM_UNDRAWN = """
    num_iterations seed num_threads verbosity early_stopping_round early_stopping_min_delta
    num_class device_type num_gpu gpu_device_id gpu_device_id_list gpu_platform_id gpu_use_dp
    machine_list_filename time_out machines num_machines local_listen_port pre_partition
    tree_learner top_k auc_mu_weights eval_at multi_error_top_k metric_freq
    is_provide_training_metric output_result input_model output_model data valid config task header
    label_column weight_column group_column ignore_column categorical_feature two_round save_binary
    precise_float_parser parser_config_file convert_model convert_model_language snapshot_freq
    forcedbins_filename forcedsplits_filename saved_feature_importance_type refit_decay_rate
    xgboost_dart_mode skip_drop drop_rate uniform_drop max_drop linear_lambda
    cegb_penalty_feature_lazy cegb_penalty_feature_coupled cegb_tradeoff stochastic_rounding
    quant_train_renew_leaf num_grad_quant_bins start_iteration_predict predict_raw_score
    predict_leaf_index predict_contrib predict_disable_shape_check bagging_by_query label_gain
    lambdarank_truncation_level lambdarank_norm lambdarank_position_bias_regularization
"""

XGBOOST = {
    "objective": ["reg:absoluteerror", "reg:pseudohubererror", "reg:tweedie", "multi:softmax"],
    "base_score": [0.3],
    "booster": ["dart"],
    "tree_method": ["exact", "approx"],
    "learning_rate": [0.1],
    "max_depth": [2],
    "max_leaves": [3],
    "grow_policy": ["lossguide"],
    "gamma": [0.5],
    "min_child_weight": [5],
    "max_delta_step": [0.1],
    "reg_alpha": [1.0],
    "reg_lambda": [5.0],
    "num_parallel_tree": [2],
    "multi_strategy": ["multi_output_tree"],
    "monotone_constraints": [(1, 0, 0, 0, -1, 0)],
    "interaction_constraints": ["[[0, 1], [2, 3, 4, 5]]"],
    "subsample": [0.6],
    "sampling_method": ["uniform", "gradient_based"],
    **{f"colsample_by{what}": [0.5] for what in ("tree", "level", "node")},
    "feature_weights": [np.arange(1.0, 7)],
    "max_bin": [7],
    "missing": [0.0],
    "enable_categorical": [T],
    "feature_types": [["q"] * 5 + ["c"]],
    "max_cat_threshold": [2],
    "max_cat_to_onehot": [2],
    "scale_pos_weight": [3.0],
    "importance_type": ["cover"],
    "eval_metric": ["mae"],
    "validate_parameters": [F],
    "huber_slope": [0.3],
    "tweedie_variance_power": [1.2],
    "eta": [0.1],
    "rate_drop": [0.3],
}
XGBOOST_UNDRAWN = (
    "n_estimators random_state n_jobs verbosity device callbacks early_stopping_rounds"
)

CATBOOST = {
    "loss_function": ["MAE", "Quantile:alpha=0.3", "Poisson", "MultiClassOneVsAll"],
    "learning_rate": [0.3],
    "class_weights": [[1, 2, 3]],
    "auto_class_weights": ["Balanced"],
    "scale_pos_weight": [3.0],
    "classes_count": [3],
    "depth": [2],
    "grow_policy": ["Depthwise", "Lossguide"],
    "min_data_in_leaf": [9],
    "max_leaves": [31],
    "l2_leaf_reg": [9.0],
    "random_strength": [5.0],
    "score_function": ["L2"],
    "leaf_estimation_method": ["Gradient", "Newton"],
    "leaf_estimation_iterations": [3],
    "leaf_estimation_backtracking": ["No"],
    "boosting_type": ["Ordered"],
    "bootstrap_type": ["Bayesian", "Bernoulli", "MVS", "No"],
    "bagging_temperature": [2.0],
    "subsample": [0.6],
    "mvs_reg": [0.5],
    "sampling_frequency": ["PerTreeLevel"],
    "rsm": [0.5],
    "has_time": [T],
    "border_count": [7],
    "feature_border_type": ["Uniform"],
    "per_float_feature_quantization": [["0:border_count=3"]],
    "nan_mode": ["Max"],
    "ignored_features": [[1]],
    "one_hot_max_size": [1],
    "max_ctr_complexity": [2],
    "eval_metric": ["MAE", "Accuracy"],
    "custom_metric": [["MAE"]],
    "metric_period": [2],
    "od_type": ["Iter"],
    "od_wait": [1],
    "early_stopping_rounds": [1],
    "model_shrink_rate": [0.1],
    "langevin": [T],
    "posterior_sampling": [T],
    "boost_from_average": [T, F],
    "monotone_constraints": [[1, 0, 0, 0, -1, 0]],
    "feature_weights": [[1, 0.5, 1, 1, 1, 0.1]],
    "first_feature_use_penalties": [[9, 9, 0, 0, 0, 0]],
    "approx_on_full_history": [T],
    "eval_fraction": [0.2],
}
#: Aliases, those of files, GPUs, categories and texts, and what other tests cover.
CATBOOST_UNDRAWN = """
    iterations n_estimators num_trees num_boost_round eta objective max_depth min_child_samples
    num_leaves reg_lambda colsample_bylevel max_bin custom_loss random_seed random_state
    thread_count verbose silent logging_level allow_writing_files train_dir name metadata
    class_names cat_features use_best_model best_model_min_trees od_pval save_snapshot
    snapshot_file snapshot_interval input_borders output_borders task_type devices device_config
    gpu_cat_features_storage gpu_ram_part pinned_memory_size data_partition used_ram_limit
    fixed_binary_splits combinations_ctr counter_calc_method ctr_description ctr_history_unit
    ctr_leaf_count_limit ctr_target_border_count final_ctr_computation_mode per_feature_ctr
    simple_ctr store_all_simple_ctr model_size_reg dictionaries embedding_features feature_calcers
    text_features text_processing tokenizers allow_const_label callback dev_efb_max_buckets
    dev_score_calc_obj_block_size diffusion_temperature model_shrink_mode fold_len_multiplier
    fold_permutation_block penalties_coefficient per_object_feature_penalties random_score_type
    sampling_unit sparse_features_conflict_fraction target_border
"""
